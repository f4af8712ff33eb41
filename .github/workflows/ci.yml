name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  # The whole suite needs Linux. On the other systems, the package is installed as a user would, and serves.
  systems:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install --prefer-binary . pytest
      - run: python -m pytest --noconftest tests/test_systems.py

  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - uses: mamba-org/setup-micromamba@v2
      - name: Build the wheel, and install it in place of the source
        run: |
          make .venv/dev
          .venv/bin/python -m pip install --constraint constraints.txt build
          .venv/bin/python -m build
          .venv/bin/python -m pip install --force-reinstall --no-deps dist/*.whl
      - run: .ci/run
        env:
          CHROMIUM_BIN: /usr/bin/google-chrome
      - uses: actions/upload-artifact@v7
        with:
          name: dist
          path: dist/
          if-no-files-found: error
