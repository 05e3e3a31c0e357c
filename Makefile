PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
COMMA := ,
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: serve test lint bench pins

serve: .venv/.serve
	$(BIN)/linclf serve $(ARGS)

test: .venv/.dev
	$(BIN)/pytest -n 2 $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	$(BIN)/python -m benchmarks $(ARGS)

pins: .venv/.dev
	$(BIN)/uv pip compile --quiet --universal --python-version $(PYTHON_VERSION) \
		--no-header --no-annotate --extra dev $(ARGS) pyproject.toml -o constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < ($(subst .,$(COMMA),$(PYTHON_VERSION))))' || \
		{ echo "linclf needs Python $(PYTHON_VERSION). Install it, or name it with PYTHON=."; exit 1; }
	$(PYTHON) -m venv .venv

.venv/.serve: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing linclf into .venv. This takes a minute or two, once."
	$(INSTALL) -e .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing linclf and its test tools into .venv. This takes a few minutes, once."
	$(INSTALL) -e '.[dev]'
	touch $@ .venv/.serve
