"""GPUs, as far as a machine without one can show."""

import tomllib
from importlib.metadata import requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tagmill.errors import InputError
from tagmill.features.training import devices
from tagmill.features.training.devices import Machine, claim_device

tf = pytest.importorskip("tensorflow")


@pytest.fixture
def unusable_gpu(monkeypatch):
    monkeypatch.setattr("os.environ", {"CUDA_VISIBLE_DEVICES": "0"})
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: [])
    monkeypatch.setattr(tf.config.threading, "set_intra_op_parallelism_threads", lambda threads: None)
    monkeypatch.setattr(devices, "CUDA_LIBRARIES", {"libcudnn.so.0": "cudnn"})


def test_a_gpu_that_spark_gave_must_work_and_the_machines_own_gives_way(unusable_gpu, capsys):
    with pytest.raises(
        InputError, match=r"Spark gave the task a GPU.*libcudnn\.so\.0 not found.*\[gpu\] extra"
    ):
        claim_device(Machine(1, is_local=False), ["0"])
    claim_device(Machine(1, is_local=True))
    assert "so the CPU computes: libcudnn.so.0 not found" in capsys.readouterr().out


@pytest.mark.parametrize(("capability", "is_told"), [((8, 9), False), ((9, 0), True)])
def test_a_gpu_whose_kernels_must_be_compiled_is_announced(
    unusable_gpu, monkeypatch, capsys, capability, is_told
):
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: ["GPU:0"])
    monkeypatch.setattr(
        tf.config.experimental, "get_device_details", lambda gpu: {"compute_capability": capability}
    )
    claim_device(Machine(1, is_local=False), ["0"])
    assert ("30 minutes" in capsys.readouterr().out) == is_told


def test_the_gpu_extra_is_what_tensorflow_was_built_with_less_pytorchs_nccl():
    if not tf.test.is_built_with_cuda():
        pytest.skip("this build of TensorFlow has no GPU kernels")
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    ours = {(each.name, each.specifier) for each in map(Requirement, project["optional-dependencies"]["gpu"])}
    theirs = (Requirement(line) for line in requires("tensorflow") if "and-cuda" in line)
    assert ours == {(each.name, each.specifier) for each in theirs if "nccl" not in each.name}
    assert (
        tf.sysconfig.get_build_info()["cuda_compute_capabilities"][-1] == f"compute_{devices.NEWEST_KERNELS}0"
    )
