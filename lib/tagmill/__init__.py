"""Clean labels from tagged photos, on Spark and Delta. See docs/python.md for the names exported here."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tagmill.api.main_job import run as run
    from tagmill.api.session import spark_properties as spark_properties
    from tagmill.api.session import start_spark as start_spark
    from tagmill.api.snapshot import Snapshot as Snapshot
    from tagmill.api.snapshot import open_lake as open_lake
    from tagmill.api.transforms import Transforms as Transforms
    from tagmill.errors import InputError as InputError
    from tagmill.features.training.predictor import Predictor as Predictor
    from tagmill.features.training.predictor import load_predictor as load_predictor

# Imported on first use: every command, Spark task and DAG file imports this package.
_HOMES = {
    "InputError": "errors",
    "Predictor": "features.training.predictor",
    "Snapshot": "api.snapshot",
    "Transforms": "api.transforms",
    "load_predictor": "features.training.predictor",
    "open_lake": "api.snapshot",
    "run": "api.main_job",
    "spark_properties": "api.session",
    "start_spark": "api.session",
}
__all__ = [
    "InputError",
    "Predictor",
    "Snapshot",
    "Transforms",
    "load_predictor",
    "open_lake",
    "run",
    "spark_properties",
    "start_spark",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tagmill' has no attribute {name!r}")
    return getattr(importlib.import_module(f"tagmill.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
