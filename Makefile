PROFILE ?= standard
PYTHON ?= python3
BIN := .venv/bin
# Small tests gain more from processes than from threads. A file's tests share their fixtures.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: book test lint bench gpu-check

book: .venv/book.installed
	$(BIN)/advgeo book --profile "$(PROFILE)"

# Two runs, because the notebooks are checked with no data and no cache.
test: .venv/test.installed
	$(PYTEST)
	$(PYTEST) --nbval --nbval-current-env notebooks/*.ipynb

lint: .venv/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src
	$(BIN)/lint-imports --no-cache

bench: .venv/peers
	$(BIN)/python -m benchmarks $(SUITES)

gpu-check: .venv/test.installed .venv/peers
	$(BIN)/python -m benchmarks.gpu_check

# torchattacks pins an old requests, which it does not need here.
.venv/peers: .venv/bench.installed
	$(BIN)/pip install --quiet --no-deps torchattacks
	touch $@

.venv/%.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv
