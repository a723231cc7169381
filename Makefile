PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test setup

demo: setup
	$(BIN)/python examples/demo.py out/demo.png

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n auto

setup: .venv/installed .venv/kernels
	$(BIN)/python -m compileall -q graphvision nodes

.venv/installed: pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

# numba's cache does not notice an edit to a helper in another file.
.venv/kernels: $(wildcard nodes/*/ops/*.py nodes/*/*/_[a-z]*.py) | .venv/installed
	find nodes -name '*.nb[ic]' -delete
	touch $@
