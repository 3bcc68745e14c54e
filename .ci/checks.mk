# The checks of .ci/run, two at a time, which is fair because nothing keeps their timings.
# One core builds the site while the other checks the code. Both then use the site.
.PHONY: all site notebooks bare code browser
all: notebooks code bare browser

# BLAS threads spin while they wait, which would take the other job's core.
export OPENBLAS_NUM_THREADS = 1

SHELL = bash
TIMED = TIMEFORMAT='== That took %0R s'; time MAKEFLAGS= make --no-print-directory

site:
	$(TIMED) $(or $(BOOK),pdf)
	$(TIMED) publish ARGS=--check

notebooks: site
	$(TIMED) notebooks PYTHON="$(COLAB_PYTHON)"

bare: site
	$(TIMED) bare-notebooks

code:
	$(TIMED) lint lint-workflows
	$(TIMED) test ARGS="-n 0 --ignore=tests/browser"
	$(TIMED) bench ARGS=--tiny

browser: site
	$(TIMED) test ARGS="-n 0 tests/browser"
