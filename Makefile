PYTHON ?= $(shell command -v python3.11 || echo python3)
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode
COMPILE := $(BIN)/uv pip compile --quiet --no-header --no-annotate --python-version 3.11
CORE_TESTS := $(addprefix tests/,crowd graph labels lake sources tags text topics test_bags.py) \
	$(patsubst %,tests/jobs/test_%.py,ingest labels main_job voted_labels votes)
LONG_TESTS := $(addprefix tests/,jobs serving cluster airflow api cli lake dataset training vision stores \
	test_install.py test_spark4.py)
IN_PARALLEL := --numprocesses 2 --dist loadfile

.PHONY: install demo demo-photos test test-long lint stress test-cluster test-stores test-yarn test-stores-short test-airflow test-install test-spark4 benchmark lock

.venv/ready: pyproject.toml requirements/lock.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements/lock.txt uv
	$(INSTALL) --python $(BIN)/python --constraint requirements/lock.txt --editable '.[dev,s3]'
	touch $@

.venv/extras: .venv/ready
	$(INSTALL) --python $(BIN)/python --constraint requirements/lock.txt \
		--editable '.[dev,s3,gcs,azure,hdfs,heic,vision,train,nlp,embeddings,bench]'
	touch $@

# The newest Spark and Arrow that tagmill supports, which cannot share an environment with Petastorm.
.venvs/current: requirements/current.txt | .venv/ready
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $@
	$(INSTALL) --python $@/bin/python --requirement $< --editable .
	touch $@

.venvs/airflow: requirements/airflow.txt | .venv/ready
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $@
	$(INSTALL) --python $@/bin/python --no-deps --requirement $<
	touch $@

# An S3 server for the tests.
.venvs/seaweedfs:
	micromamba create --quiet --yes --prefix $(CURDIR)/$@ --channel conda-forge seaweedfs

# Emulators of Google Cloud Storage and of Azure. They need Go and Node.js.
.venvs/fake-gcs:
	GOBIN=$(CURDIR)/$@ go install github.com/fsouza/fake-gcs-server@v1.56.1

.venvs/azurite:
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix $@ azurite@3.37.0

# Only a matter of speed, so a Java that cannot save its classes stops nothing.
.venv/prepared: .venv/ready
	-$(BIN)/tagmill prepare > /dev/null
	touch $@

install: .venv/extras .venv/prepared

demo: .venv/prepared
	$(BIN)/tagmill demo

demo-photos: install
	$(BIN)/tagmill demo-photos

test: .venv/prepared
	$(BIN)/pytest $(IN_PARALLEL) $(addprefix --ignore ,$(LONG_TESTS))

test-long: install
	$(BIN)/pytest $(IN_PARALLEL) $(LONG_TESTS)

stress: .venv/ready
	$(BIN)/pytest -m stress --ignore tests/cluster --ignore tests/stores --ignore tests/airflow --ignore tests/test_install.py

test-cluster: .venv/extras .venvs/seaweedfs
	$(BIN)/pytest -m '' tests/cluster

test-stores: .venv/extras .venvs/seaweedfs .venvs/fake-gcs .venvs/azurite
	$(BIN)/python -m tests.stores -m '' tests/stores --ignore tests/stores/test_yarn.py

test-yarn: .venv/extras
	$(BIN)/python -m tests.stores -m '' tests/stores/test_yarn.py

# The short form of both.
test-stores-short: .venv/extras .venvs/seaweedfs .venvs/fake-gcs .venvs/azurite
	$(BIN)/python -m tests.stores tests/stores

test-airflow: .venv/extras .venvs/airflow .venvs/seaweedfs
	$(BIN)/pytest -m '' tests/airflow

test-install: .venv/ready
	$(BIN)/pytest -m '' tests/test_install.py

test-spark4: .venvs/current
	.venvs/current/bin/pytest $(CORE_TESTS)

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: install
	$(BIN)/python -m benchmarks

lock:
	$(COMPILE) --all-extras pyproject.toml requirements/tested.txt --output-file requirements/lock.txt
	$(COMPILE) --extra s3 pyproject.toml requirements/current.in --output-file requirements/current.txt
