PYTHON ?= $(shell command -v python3.11 || echo python3)
BIN := .venv/bin

.PHONY: install demo test lint stress benchmark lock

.venv/ready: pyproject.toml requirements/lock.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements/lock.txt uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
		--constraint requirements/lock.txt --editable '.[dev,s3]'
	touch $@

install: .venv/ready
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
		--constraint requirements/lock.txt --editable '.[dev,s3,vision,train,nlp,embeddings,bench]'

demo: .venv/ready
	$(BIN)/tagmill demo

test: .venv/ready
	$(BIN)/pytest

stress: .venv/ready
	$(BIN)/pytest -m stress

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: install
	$(BIN)/python -m benchmarks

lock:
	$(BIN)/uv pip compile --quiet --no-header --no-annotate --all-extras --python-version 3.11 \
		pyproject.toml requirements/tested.txt --output-file requirements/lock.txt
