"""Which processor a process computes on, and in what precision. TensorFlow is imported only on use."""

import ctypes
import os
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from tagmill.errors import InputError
from tagmill.spark.gpus import local_gpus

# What TensorFlow 2.15 opens before it takes a GPU, each with the folder of NVIDIA's wheel that has it.
CUDA_LIBRARIES = {
    "libcudart.so.12": "cuda_runtime",
    "libcublas.so.12": "cublas",
    "libcufft.so.11": "cufft",
    "libcusolver.so.11": "cusolver",
    "libcusparse.so.12": "cusparse",
    "libcudnn.so.8": "cudnn",
}
NEWEST_KERNELS = 8  # the major compute capability that its wheel has machine code for
COMPILING = (
    "TensorFlow 2.15 has no kernels for this GPU, so the driver compiles them, which can take 30 minutes. "
    "They are kept for the next run in $CUDA_CACHE_PATH, or else in ~/.nv."
)


class Machine(NamedTuple):
    threads: int  # for each process
    is_local: bool  # no cluster manager shares out its GPUs

    def gpu_for(self, given: Sequence[str], place: int) -> str:
        """The GPU that Spark gave the task; or in local mode, round-robin. Empty for none."""
        gpus = given[:1] or (local_gpus() if self.is_local else [])
        return gpus[place % len(gpus)] if gpus else ""


def claim_device(machine: Machine, given: Sequence[str] = (), place: int = 0) -> None:
    """Call before anything else uses TensorFlow: a process stays with its first choice.

    A GPU that Spark gave the task must work, or the task would hold it idle. One that the machine merely
    has gives way to the CPU.
    """
    os.environ["CUDA_VISIBLE_DEVICES"] = gpu = machine.gpu_for(given, place)
    if given:
        os.environ["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"  # Spark has nvidia-smi's numbers
    os.environ.setdefault("CUDA_CACHE_MAXSIZE", str(4 << 30))  # the most; compiled kernels must all fit
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # errors are raised all the same
    import tensorflow as tf

    with suppress(RuntimeError):  # a Spark worker's second task
        tf.config.threading.set_intra_op_parallelism_threads(machine.threads)
        tf.config.threading.set_inter_op_parallelism_threads(1)
    if gpu and not has_gpu():
        if given:
            raise InputError(f"Spark gave the task a GPU, and TensorFlow cannot use it: {why_no_gpu()}")
        _tell(f"TensorFlow cannot use the GPU, so the CPU computes: {why_no_gpu()}")
    elif _gpu_generation() > NEWEST_KERNELS:
        _tell(COMPILING)


def why_no_gpu() -> str:
    """TensorFlow logs only that it "cannot dlopen some GPU libraries"."""
    tensorflow = find_spec("tensorflow")
    wheels = Path(tensorflow.origin or "" if tensorflow else "").parent.parent / "nvidia"
    missing = [
        name
        for name, folder in CUDA_LIBRARIES.items()
        if not (wheels / folder / "lib" / name).exists() and not _loads(name)
    ]
    if missing:
        return (
            f"{', '.join(missing)} not found. Install tagmill's [gpu] extra, which has CUDA 12 and cuDNN 8."
        )
    if not _loads("libcuda.so.1"):
        return "NVIDIA's driver, libcuda.so.1, is not there. A container needs NVIDIA's runtime."
    return (
        "the driver shows it none. Check `nvidia-smi` there; TF_CPP_MIN_LOG_LEVEL=0 shows TensorFlow's log."
    )


def has_gpu() -> bool:
    import tensorflow as tf

    return bool(tf.config.list_physical_devices("GPU"))


def best_precision() -> str:
    """The narrowest floats that this device multiplies natively."""
    if generation := _gpu_generation():
        return "bfloat16" if generation >= 8 else "float16" if generation == 7 else "float32"
    processor = Path("/proc/cpuinfo")
    has_onednn = os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "0"
    has_instructions = processor.exists() and "avx512_bf16" in processor.read_text()
    return "bfloat16" if has_onednn and has_instructions else "float32"


def _gpu_generation() -> int:
    """The major compute capability; 0 without a GPU."""
    import tensorflow as tf

    for gpu in tf.config.list_physical_devices("GPU"):
        return tf.config.experimental.get_device_details(gpu).get("compute_capability", (1, 0))[0]
    return 0


def _loads(library: str) -> bool:
    try:
        return bool(ctypes.CDLL(library))
    except OSError:
        return False


def _tell(line: str) -> None:
    """A rank's standard output is shown as progress; a Spark worker's goes to its log."""
    print(f"  {line}", flush=True)
