# Choose the interpreter with PYTHON=python3.13. Without it, an environment that is up to
# date is kept whichever Python made it, and a new one is made with python3.
PYTHON ?=
VENV ?= .venv
DEVICE ?= auto
ARGS ?=

MAKE_VENV = "$(or $(PYTHON),python3)" scripts/make_venv.py $(if $(PYTHON),--this-python)
RUN = "$(VENV)/bin/python"

.PHONY: html pdf doctor cuda test lint lint-workflows lab notebooks bare-notebooks links bench publish pins venv colab-venv clean
.NOTPARALLEL:

html: venv
	$(RUN) -m jaxprimer build --device $(DEVICE) $(ARGS)

pdf: venv
	$(RUN) -m jaxprimer build --device $(DEVICE) --pdf $(ARGS)

doctor: venv
	$(RUN) -m jaxprimer doctor --device $(DEVICE)

# Add the CUDA build of the pinned JAX that this machine's driver supports.
cuda: venv
	$(RUN) scripts/install_cuda.py

# Edit the lectures as live notebooks. Jupytext opens and saves their Markdown.
lab: venv
	"$(VENV)/bin/jupytext-config" --settings-file "$(VENV)/etc/jupyter/labconfig/default_setting_overrides.json" \
		set-default-viewer markdown myst
	PYTHONSTARTUP="$(CURDIR)/scripts/run_reused.py" $(RUN) -m jupyterlab $(ARGS)

test: venv
	$(RUN) -m pytest -n 2 --dist loadfile $(ARGS)

# Code in Markdown is formatted by hand, to 79 columns.
lint: venv
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check --config "extend-exclude = ['*.md']" .
	$(RUN) scripts/lint_lectures.py lectures/*.md docs/lecture-template.md
	$(RUN) -m mypy

lint-workflows: venv
	scripts/actionlint.sh
	"$(VENV)/bin/zizmor" --offline --strict-collection .github

# Run the exported notebooks with only what Colab has: jaxprimer is not installed there.
# Their set-up cells install what else they require, and the last line fails if that moved a pin.
notebooks: colab-venv
	rm -f _build/colab-recording.json
	cd src && JAXPRIMER_INSTALL=1 ../.venv-colab/bin/python -m jaxprimer record \
		--output ../_build/colab-recording.json $(ARGS)
	.venv-colab/bin/python -m pip install --quiet --dry-run --no-index -r .ci/colab-versions.txt

# The same, where little more than JAX is installed. ARGS names lectures.
bare-notebooks: venv
	scripts/run_bare.sh $(RUN) $(ARGS)

links: venv
	"$(VENV)/bin/jupyter-book" build . --builder linkcheck

bench: venv
	$(RUN) -m benchmarks $(ARGS)

# Replace the gh-pages branch of origin with the site, if it was built from the last commit.
publish: venv
	$(RUN) scripts/publish.py $(ARGS)

# Needs uv. Existing pins are kept unless ARGS=--upgrade.
pins:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra dev pyproject.toml --output-file requirements.txt $(ARGS)

venv:
	@$(MAKE_VENV) --project pyproject.toml "$(VENV)" requirements.txt

colab-venv:
	@$(MAKE_VENV) .venv-colab .ci/colab-versions.txt

# Removes the execution cache too, and keeps the environments.
clean:
	rm -rf _build dist .hypothesis .mypy_cache .pytest_cache .ruff_cache
