PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: run test test-slow test-rates test-lengthy test-all benchmark lint format

run: .venv/installed
	@$(BIN)/abreast run $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest -m "not slow" --numprocesses 2 --dist loadfile $(ARGS)

test-slow: .venv/installed-dev
	$(BIN)/pytest -m "slow and not lengthy" --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

test-rates: .venv/installed-dev
	$(BIN)/pytest tests/slow/test_rates.py $(ARGS)

test-lengthy: .venv/installed-dev
	$(BIN)/pytest -m lengthy $(ARGS)

test-all: test test-slow

benchmark: .venv/installed
	$(BIN)/python benchmarks/peers/run.py $(ARGS)
	$(BIN)/python benchmarks/peers/commands.py default sweep many planted

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/python .ci/lint_workflow.py
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

format: .venv/installed-dev
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIN)/snakefmt Snakefile rules

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Abreast needs Python 3.11 or newer. Name one: make PYTHON=python3.11")'
	@echo "Installing the workflow's environment into .venv"
	@$(PYTHON) -m venv .venv
	@$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable '.[dev]'
	@touch $@
