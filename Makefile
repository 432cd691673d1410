PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint pins

demo: .venv/installed
	$(BIN)/crashrisk demo

test: .venv/installed
	$(BIN)/pytest -q -n 2 --dist loadgroup

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pins:
	$(BIN)/uv pip compile -q pyproject.toml --extra dev --python-version 3.11 \
		--no-header --no-annotate -o requirements.txt

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q uv==0.14.0
	$(BIN)/uv pip install -q --python $(BIN)/python --compile-bytecode -c requirements.txt -e ".[dev]"
	touch $@
