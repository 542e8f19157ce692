PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: run test lint install config-docs

run: $(INSTALLED)
	@$(BIN)/recaudit $(ARGS)

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/mypy

install: $(INSTALLED)

config-docs: $(INSTALLED)
	$(BIN)/python -m recaudit.config.reference docs/config.md

# The lock is complete, so it goes in with --no-deps, which keeps RecBole's unused Ray out. Only
# torch brings its own dependencies: which CUDA libraries it needs depends on the platform.
$(INSTALLED): envs/requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 14) or sys.exit("recaudit needs Python 3.11-3.13: try make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --no-deps --requirement envs/requirements.txt
	$(BIN)/pip install --constraint envs/requirements.txt torch
	$(BIN)/pip install --no-deps --no-build-isolation --editable .
	touch $@
