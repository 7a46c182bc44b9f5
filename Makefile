# Every target sets up .venv first. Pass options to simstudy as in: make run ARGS="--replications 20"
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint .ci/requirements.lock --editable
PAPER := $(foreach dgp,1 2 3 4 5 4_as_printed 5_as_printed,configs/dgp$(dgp).yaml)

.PHONY: run test lint smoke paper plasmode validate bench docs lock

run: .venv/installed
	$(BIN)/simstudy run configs/dgp3.yaml $(ARGS)

test: .venv/installed-dev
	$(BIN)/python -m compileall -q simstudy
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

smoke: .venv/installed-dev
	$(BIN)/python .ci/smoke.py

paper: .venv/installed
	$(BIN)/simstudy run $(PAPER) --no-figures $(ARGS)
	$(BIN)/python results/paper/build.py

plasmode: .venv/installed-dev
	$(BIN)/simstudy run configs/plasmode.yaml

validate: .venv/installed-dev
	$(BIN)/python -m benchmarks.validate $(ARGS)

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

docs: .venv/installed
	$(BIN)/python docs/build_options.py

lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-header --no-annotate --quiet -o .ci/requirements.lock

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "simstudy needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml .ci/requirements.lock | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/installed-dev: pyproject.toml .ci/requirements.lock | $(BIN)/python
	$(INSTALL) '.[dev]'
	@touch $@ .venv/installed
