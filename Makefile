PYTHON ?= python3
OLD_PYTHON ?= python3.13
BIN := .venv/bin

.PHONY: run test lint pytest test-frameworks test-old-releases test-slow test-local test-live bench samples screenshots

run: .venv/installed
	@$(BIN)/playground $(ARGS)

test: .venv/installed-dev
	@$(MAKE) --no-print-directory -j2 lint pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

pytest: .venv/installed-dev
	$(BIN)/python -m compileall -q playground  # or each of the tests' many processes may compile it again
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n 4 --dist worksteal  # many tests wait on a process or the screen, so four fill two cores

test-frameworks: .venv/installed-dev .venv-frameworks/installed
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n auto --dist worksteal tests/frameworks

test-old-releases: .venv/installed-dev .venv-old-clients/installed
	$(BIN)/pytest -q -n auto tests/old_releases

test-slow: .venv/installed-dev
	$(BIN)/pytest -q -n auto tests/slow

test-local: .venv/installed-dev
	$(BIN)/python scripts/local_model.py $(BIN)/pytest -q tests/local

test-live: .venv/installed
	$(BIN)/python scripts/live_check.py

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks

samples: .venv/installed-dev
	$(BIN)/python scripts/sample_sessions.py
	$(BIN)/python scripts/example_notebook.py

screenshots: .venv/installed-dev
	$(BIN)/python scripts/screenshots.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 15) else "Python 3.15 or later is required: try make PYTHON=python3.15")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@ .venv/installed

.venv-frameworks/installed: pyproject.toml tests/frameworks/package.json
	$(PYTHON) -m venv .venv-frameworks
	.venv-frameworks/bin/python -m pip install --quiet --group frameworks
	cp tests/frameworks/package.json .venv-frameworks/
	npm install --silent --no-package-lock --prefix .venv-frameworks
	@touch $@

# Releases with known faults, for the drills to find. LiteLLM 1.79 has no build for Python 3.15.
.venv-old-clients/installed: Makefile
	$(OLD_PYTHON) -m venv .venv-old-clients
	.venv-old-clients/bin/python -m pip install --quiet google-genai==1.10.0 litellm==1.79.0
	npm install --silent --no-save --prefix .venv-old-clients \
		ai@4 @ai-sdk/google@1.2.22 @langchain/google-genai@0.2.18 @langchain/core@0.3 zod@3
	@touch $@
