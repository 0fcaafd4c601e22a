"""What `tagmill doctor` tries in each process. A check says what it found, or raises.

Spark sends this module's code with the task, so that it also runs where tagmill is missing. That is why it
imports only the standard library at its top.
"""

import importlib
import os
import platform
import socket
import tempfile
import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

Check = Callable[[], str]
Finding = tuple[bool, str]  # whether the check passed, and what it says


def run_checks(checks: Mapping[str, Check], seconds: float) -> tuple[str, dict[str, Finding]]:
    """This host's name, and the findings. A check that hangs is left behind when the time is up."""
    findings: dict[str, Finding] = {}

    def run_all() -> None:
        for name, check in checks.items():
            findings[name] = False, f"no answer in {seconds:.0f} s"
            try:
                findings[name] = True, check()
            except Exception as error:  # of whichever library is being tried
                findings[name] = False, str(error).strip().partition("\n")[0] or type(error).__name__

    (thread := threading.Thread(target=run_all, daemon=True)).start()
    thread.join(seconds)
    return socket.gethostname(), dict(findings)


def python() -> str:
    return f"{platform.python_version()} on {platform.machine()}"


def libraries(modules: Sequence[str], versions: Mapping[str, str]) -> str:
    """`versions` are the driver's, of the libraries whose objects it sends to tasks."""
    faults = []
    for module in modules:
        try:
            importlib.import_module(module)
        except ModuleNotFoundError as error:
            faults.append(f"{error.name} is not installed")
        except Exception as error:  # such as a C library that is too old
            faults.append(f"{module} does not load: {error}")
    faults = faults or [
        f"{name} is {version(name)}, and the driver's {wanted}"
        for name, wanted in versions.items()
        if version(name) != wanted
    ]
    if faults:
        raise ImportError("; ".join(dict.fromkeys(faults)))
    return ", ".join(modules)


def cache() -> str:
    from tagmill.artifacts import cache_folder

    try:
        tempfile.TemporaryFile(dir=cache_folder()).close()
    except OSError as error:
        raise OSError(f"{error}. Set TAGMILL_CACHE to a folder that can be written.") from None
    return "can be written"


def lake(drivers_file: str) -> str:
    from tagmill.locations import list_names, locate

    file = locate(drivers_file)
    if file.name not in list_names(file.parent):
        raise OSError(f"{file.parents[1]} is not the driver's. Use a shared folder, or a store.")
    file.read_bytes()
    (own := file.with_name(uuid.uuid4().hex)).write_bytes(b"written")
    own.unlink()
    return "can be read and written"


def photos(images: Sequence[str]) -> str:
    """A lake may name a few photos that are gone, so one that opens is enough."""
    from tagmill.locations import locate

    for image in images:
        try:
            with locate(image).open("rb") as file:
                file.read(1)
            return "can be read"
        except OSError as error:
            cause = error.strerror or type(error).__name__
    raise OSError(f"none of {len(images)} can be read, such as {image}: {cause}")


def model(name: str) -> str:
    """A folder or file, or a model on the Hugging Face hub. It is not downloaded."""
    if Path(name).exists():
        return f"{name} is there"
    if Path(name).is_absolute():
        raise FileNotFoundError(f"{name} is not there")
    import huggingface_hub as hub

    if isinstance(hub.try_to_load_from_cache(name, "model.safetensors"), str):
        return f"{name} is in the cache"
    try:
        (folder := Path(hub.constants.HF_HUB_CACHE)).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise OSError(f"{name} cannot be kept: {error}. Set HF_HOME.") from None
    try:
        hub.get_hf_file_metadata(hub.hf_hub_url(name, "config.json"), timeout=10)
    except Exception as error:  # the hub's errors, and those of its HTTP client
        cause = type(error).__name__
        raise OSError(f"{name} is not under HF_HOME, and cannot be downloaded ({cause})") from None
    return f"{name} will be downloaded"


def gpu(module: str, is_asked_for: bool) -> str:
    """`module` is torch or tensorflow. Having no GPU is a fault only if Spark was asked for one."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    library = importlib.import_module(module)
    is_torch = module == "torch"
    if count := library.cuda.device_count() if is_torch else len(library.config.list_physical_devices("GPU")):
        return f"sees {count}"
    if is_asked_for:
        raise RuntimeError(f"Spark gave the task a GPU, and {module} sees none. Check the driver and CUDA.")
    return "none, so the CPU computes"
