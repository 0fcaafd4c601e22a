"""Every change that tagmill makes to Horovod's behaviour, each with its reason. All are undone afterwards."""

import os
import shutil
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module
from socketserver import BaseServer
from types import SimpleNamespace
from typing import Any


def own_address(driver: str) -> str:
    """The address from which this host reaches the driver."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect((driver, 1))  # this chooses a route, and sends nothing
        return str(probe.getsockname()[0])


@contextmanager
def patch_horovod(driver: str) -> Iterator[None]:
    """For the driver, around `horovod.spark.run`. `driver` is its address."""
    from horovod.spark.runner import _make_mapper

    report = threading.excepthook

    def report_unless_cancelled(failure: threading.ExceptHookArgs) -> None:
        if "cancelled job group" not in str(failure.exc_value):
            report(failure)

    def make_patched_task(*arguments: Any) -> Callable[..., list[Any]]:
        return partial(_patched_task, _make_mapper(*arguments), driver)

    unbuffered = SimpleNamespace(copyfileobj=partial(shutil.copyfileobj, length=1))
    with (
        _patch_servers(driver),
        _patch_signals(),
        # When a rank dies, Horovod cancels its Spark job, whose thread would print a Java stack about that.
        _replace("threading", "excepthook", report_unless_cancelled),
        # Horovod's Spark tasks run in other processes, which need patches of their own.
        _replace("horovod.spark.runner", "_make_mapper", make_patched_task),
        # Horovod would hold a rank's output back until there are 64 KB of it, which is usually at the end.
        _replace("horovod.runner.common.util.network", "shutil", unbuffered),
        # This check imports TensorFlow on the driver, only to see what each rank will see anyway.
        _replace("horovod.runner.launch", "gloo_built", lambda verbose: True),
    ):
        yield


def _patched_task(mapper: Callable[..., Iterator[Any]], driver: str, *partition: Any) -> list[Any]:
    """Horovod's Spark task, which starts a rank as a process of its own."""
    before = os.environ.copy()
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)  # the rank needs what spark-submit shipped
    os.environ["PYTHONWARNINGS"] = "ignore:resource_tracker"  # about semaphores that Horovod leaks
    try:
        with (
            _patch_servers(own_address(driver)),
            # Horovod sleeps this long after a rank has ended.
            _replace("horovod.spark.runner", "MINIMUM_COMMAND_LIFETIME_S", 0.2),
        ):
            return list(mapper(*partition))
    finally:
        os.environ.clear()
        os.environ.update(before)


@contextmanager
def _patch_servers(address: str) -> Iterator[None]:
    """Make this process's servers bind and announce only the address.

    Horovod's servers bind every interface. It then picks an interface by a name that all tasks have: `lo`,
    where they share a host, even if the driver is on another. So each host shows it one, of the same name.
    The servers are closed here too, as Horovod leaves its rendezvous server running.
    """
    from horovod.runner.util.network import find_port

    def bind(make_server: Callable[[tuple[str, int]], BaseServer]) -> tuple[BaseServer, int]:
        server, port = find_port(lambda at: make_server((address, at[1])))
        stack.callback(server.server_close)
        stack.callback(lambda: threading.Thread(target=server.shutdown, daemon=True).start())
        return server, port

    interfaces = {"spark": [SimpleNamespace(family=socket.AF_INET, address=address)]}
    with ExitStack() as stack:
        one_interface = SimpleNamespace(net_if_addrs=lambda: interfaces)
        stack.enter_context(_replace("horovod.runner.common.util.network", "psutil", one_interface))
        for module in ("horovod.runner.common.util.network", "horovod.runner.http.http_server"):
            stack.enter_context(_replace(module, "find_port", bind))
        yield


@contextmanager
def _patch_signals() -> Iterator[None]:
    """Horovod catches Ctrl-C to stop its ranks, reports it as their failure, and never restores it."""
    stopped, before = threading.Event(), {}

    def listen() -> threading.Event:
        for number in (signal.SIGINT, signal.SIGTERM):
            with suppress(ValueError):  # only the main thread can
                before[number] = signal.signal(number, lambda *_: stopped.set())
        return stopped

    try:
        with _replace("horovod.runner.gloo_run", "register_shutdown_event", listen):
            yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        if stopped.is_set():
            raise KeyboardInterrupt


@contextmanager
def _replace(module_name: str, name: str, value: Any) -> Iterator[None]:
    module = import_module(module_name)
    original = getattr(module, name)
    setattr(module, name, value)
    try:
        yield
    finally:
        setattr(module, name, original)
