"""How many tasks a cluster's settings let run at once."""

import math

import pytest

from tagmill.spark.scheduling import expected_slots

DYNAMIC = "dynamicAllocation.enabled=true"
GPUS = "executor.resource.gpu.amount=2 task.resource.gpu.amount=1"


@pytest.mark.parametrize(
    ("master", "settings", "slots"),
    [
        ("yarn", "", 2),
        ("yarn", "executor.instances=4 executor.cores=4 cores.max=1", 16),
        ("k8s://head", "executor.instances=3 executor.cores=5 task.cpus=2", 6),
        ("k8s://head", f"executor.instances=3 executor.cores=8 {GPUS}", 6),
        ("yarn", f"{DYNAMIC} executor.instances=1 dynamicAllocation.maxExecutors=10 executor.cores=4", 40),
        ("yarn", f"{DYNAMIC} dynamicAllocation.maxExecutors=10000", 200),
        ("yarn", DYNAMIC, 200),
        ("spark://head", "executor.instances=3", math.inf),
        ("spark://head", "executor.cores=4", math.inf),
        ("spark://head", "cores.max=10", 10),
        ("spark://head", "cores.max=10 executor.cores=4", 8),
        ("spark://head", f"{DYNAMIC} dynamicAllocation.maxExecutors=3 executor.cores=2 cores.max=100", 6),
    ],
)
def test_slots_follow_from_the_settings(master, settings, slots):
    conf = dict(f"spark.{setting}".split("=") for setting in settings.split())
    assert expected_slots(conf | {"spark.master": master}) == slots
