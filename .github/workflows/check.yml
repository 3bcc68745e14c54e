name: Check

on:
  pull_request:
  workflow_call: # Publish runs it for each push to main

permissions:
  contents: read

concurrency:
  group: check-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: Python ${{ matrix.python }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          # The notebooks run on Colab's Python, whichever builds the book.
          python-version: |
            3.13
            ${{ matrix.python }}
          cache: pip
      - run: .ci/run
        env:
          PYTHON: python${{ matrix.python }}
          # Publish makes the PDF later, where its failure does not hold back the site.
          BOOK: ${{ github.event_name == 'pull_request' && 'pdf' || 'html' }}
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: failure()
        with:
          name: logs-python-${{ matrix.python }}
          path: _build/logs
          overwrite: true
          retention-days: 14
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: ${{ !cancelled() }}
        with:
          name: site-python-${{ matrix.python }}
          path: _build/html
          retention-days: 14
