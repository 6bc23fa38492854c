# The tests need this version, as ONNX Runtime has no build for a later one. The product runs on later ones too.
VERSION := $(shell cat .python-version)
PYTHON ?= $(shell python$(VERSION) -V >/dev/null 2>&1 && echo python$(VERSION) || echo python3)
PORT ?= 8000
BIN := .venv/bin

.PHONY: run test lint lock bench

run: .venv
	@exec $(BIN)/python manage.py serve --port $(PORT) --link

.venv: requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "Stilltrue needs Python 3.14 or later: make PYTHON=/path/to/python")'
	@echo "Installing into .venv ..."
	@{ $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet -r requirements.txt; } \
		|| { rm -rf .venv; exit 1; }
	@touch .venv

.venv/dev: requirements-dev.txt requirements.txt | .venv
	$(BIN)/pip install --quiet -r requirements-dev.txt
	@touch $@

test: .venv .venv/dev
	$(BIN)/pytest -n auto $(ARGS)
	$(BIN)/pytest -n auto --postgresql $(ARGS)

lint: .venv .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	STILLTRUE_HOME=.mypy_cache/home $(BIN)/mypy
	$(BIN)/lint-imports --no-cache

.venv/peers: benchmarks/peers.txt | .venv
	$(PYTHON) -m venv $@ && $@/bin/pip install --quiet -r $< || { rm -rf $@; exit 1; }
	@touch $@

bench: .venv .venv/dev .venv/peers
	$(BIN)/python -m benchmarks --peers .venv/peers $(ARGS)

# Needs uv. Run it after changing the dependencies in pyproject.toml.
lock:
	uv pip compile --quiet --universal --python-version $(VERSION) --no-header --no-annotate \
		pyproject.toml -o requirements.txt
	uv pip compile --quiet --universal --python-version $(VERSION) --no-header --no-annotate \
		--extra dev -c requirements.txt pyproject.toml -o requirements-dev.txt
