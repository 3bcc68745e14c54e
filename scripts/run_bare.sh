#!/usr/bin/env bash
# Run each exported notebook where only Jupyter's kernel, jax, matplotlib and scipy are installed.
# Each gets its own copy of that environment, so that none relies on what another installed.
# Usage: run_bare.sh PYTHON [LECTURE ...]
set -euo pipefail
python=$1 && shift
notebooks=$PWD/_build/html/notebooks
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

export PIP_CONSTRAINT=$work/pins.txt PIP_COMPILE=0 JAXPRIMER_INSTALL=1
export JUPYTER_DATA_DIR=$work/jupyter IPYTHONDIR=$work/ipython # no kernel or settings of yours
cp requirements.txt "$PIP_CONSTRAINT"
"$python" -m venv "$work/bare"
"$work/bare/bin/python" -m pip install --quiet --compile ipykernel nbclient jax matplotlib scipy

(($#)) || for path in "$notebooks"/*.ipynb; do set -- "$@" "$(basename "$path" .ipynb)"; done
failed=()
for name; do
  rm -rf "$work/run" && mkdir "$work/run"
  cp -al "$work/bare" "$work/run/env" # links, not copies
  cp "$notebooks/$name.ipynb" "$work/run"
  start=$SECONDS
  if "$work/run/env/bin/python" "$work/bare/bin/jupyter-execute" "$work/run/$name.ipynb" \
    --timeout=600 &>"$work/log"; then
    echo "$name: ran in $((SECONDS - start)) s"
  else
    tail -n 20 "$work/log"
    failed+=("$name")
  fi
done
((${#failed[@]} == 0)) || { echo "These do not stand alone: ${failed[*]}" >&2; exit 1; }
