import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from tagmill.cli import main
from tagmill.lake.store import Lake
from tagmill.settings import load_settings
from tagmill.spark.session import start_spark

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    """An archive's bytes hold the time, and each of pytest's processes must find the same ids."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session")
def config():
    return load_settings()


@pytest.fixture(scope="session")
def spark(config):
    return start_spark(config.spark)


@pytest.fixture
def lake(tmp_path, config):
    return Lake(tmp_path / "lake", config.spark)


@pytest.fixture(scope="session")
def real_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside the checkout")
    return folder


@dataclass
class Printed:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        """The output of `--format json`."""
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def tagmill(lake, capsys):
    """Run a command in this process, on the `lake` fixture unless it names another."""

    def run(command, *arguments):
        capsys.readouterr()
        status = main([command, "--lake", str(lake.root), *map(str, arguments)])
        return Printed(status, *capsys.readouterr())

    return run


@pytest.fixture
def many_tasks(monkeypatch, spark):
    """Cut even a small input into several partitions, as a large one would be."""
    monkeypatch.setattr("tagmill.spark.batches.POSTS_WORTH_A_TASK", 10)
    monkeypatch.setattr("tagmill.spark.batches.POSTS_A_TASK", 300)
