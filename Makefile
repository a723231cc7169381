PYTHON ?= python3
BIN := .venv/bin
# WITH goes to pip, and can name a CPU build of PyTorch.

# The libraries get their bytecode on first use. Without it, each command would compile them again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint pytest test-lowest test-release benchmarks setup

demo: setup
	$(BIN)/python examples/demo.py out/demo.png

test: setup
	$(MAKE) --no-print-directory -j2 lint pytest

lint:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest:
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal

# The tests, with each `>=` of pyproject.toml taken as `==`. It leaves out the large extra `fit`.
LOWEST := build/lowest
test-lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	sed -E 's/\[[a-z,]+\]>=/>=/g' pyproject.toml | grep -oE '[A-Za-z0-9_-]+>=[0-9.]+' \
		| sed 's/>=/==/' > $(LOWEST)/constraints.txt
	$(LOWEST)/bin/pip install --quiet --constraint $(LOWEST)/constraints.txt --editable '.[test]'
	NUMBA_CACHE_DIR=$(abspath $(LOWEST))/kernels $(LOWEST)/bin/pytest -n auto

# Installs the last commit as a wheel and from git, and runs `edges`, `regions` and `fit` in each.
test-release:
	$(PYTHON) tests/release.py $(WITH)

# Rewrites the tables of docs/benchmarks.md, which says what the folder DATA holds.
benchmarks: setup
	$(BIN)/python -m benchmarks $(if $(DATA),--data "$(DATA)") $(SECTIONS)

setup: .venv/installed .venv/kernels
	$(BIN)/python -m compileall -q graphvision nodes

.venv/installed: pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]' $(WITH)
	touch $@

# numba's cache does not notice an edit to a helper in another file.
.venv/kernels: $(wildcard nodes/*/ops/*.py nodes/*/*/_[a-z]*.py nodes/*/*/*/_[a-z]*.py) | .venv/installed
	find nodes -name '*.nb[ic]' -delete
	touch $@
