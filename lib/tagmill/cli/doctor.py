"""`tagmill doctor`: whether the driver and the executors have what some jobs will need."""

import pkgutil
import re
import threading
import time
import uuid
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark import cloudpickle

from tagmill.artifacts import EXTRAS
from tagmill.cli.context import find_lake, open_lake
from tagmill.cli.output import print_records
from tagmill.errors import InputError
from tagmill.lake.staging import staging_folder
from tagmill.lake.store import Lake
from tagmill.locations import WEB_URL, list_names
from tagmill.settings import Settings, load_settings
from tagmill.spark import probes
from tagmill.spark.probes import Check, Finding
from tagmill.spark.scheduling import is_dynamic, wait_for_slots
from tagmill.spark.session import start_spark
from tagmill.spec.job import Job
from tagmill.spec.registry import JOBS, with_first

Answer = tuple[str, dict[str, Finding]]  # a host, and what it found

_CORE = ("numpy", "scipy", "pandas", "pyarrow", "numba", "deltalake", "tagmill.lake.store")
_SENT_TO_TASKS = ("numpy", "scipy", "pyarrow")  # pickles need the same release at both ends
_USE_A_GPU = {"vision": "torch", "train": "tensorflow"}
# How Spark reports that it could not start Python on an executor.
_NO_PYTHON = re.compile(
    r'Cannot run program "[^"]*"|Python in worker has different version.*?driver [\d.]*\d|No module named .*'
)


def doctor(arguments: Namespace) -> None:
    deadline = time.monotonic() + arguments.wait
    jobs = [job for name in arguments.jobs for job in with_first(JOBS[name])]
    lake, findings = find_lake(arguments), {}
    with ExitStack() as stack:
        on_driver, on_executors = _machine_checks(jobs), _machine_checks(jobs)
        try:
            file = stack.enter_context(_drivers_file(lake.root))
            config = open_lake(arguments)[1]
        except Exception as error:  # every store has errors of its own
            findings["lake"] = False, str(error)
        else:
            on_executors["lake"] = partial(probes.lake, str(file))
            if jobs and (images := _some_photos(lake)):
                on_executors["photos"] = partial(probes.photos, images)
            for name, is_in_tasks in _models(jobs, config).items():
                (on_executors if is_in_tasks else on_driver)[f"model {name}"] = partial(probes.model, name)
        with ThreadPoolExecutor(1) as pool:
            driver = pool.submit(probes.run_checks, on_driver, arguments.wait)
            executors = _ask_executors(jobs, on_executors, deadline)
    rows = [*_rows("driver", [("", findings | driver.result()[1])]), *_rows("executors", executors)]
    print_records(rows, arguments.format)
    if faults := [f"{row['check']} ({row['where']})" for row in rows if row["status"] != "ok"]:
        raise InputError(f"Not ready: {', '.join(dict.fromkeys(faults))}.")


def _machine_checks(jobs: Sequence[Job]) -> dict[str, Check]:
    extras = sorted({extra for job in jobs for extra in job.extras})
    modules = [*_CORE, *dict.fromkeys(module for extra in extras for module in EXTRAS[extra])]
    versions = {name: version(name) for name in _SENT_TO_TASKS}
    libraries = partial(probes.libraries, modules, versions)
    return {"python": probes.python, "cache": probes.cache, "libraries": libraries}


@contextmanager
def _drivers_file(root: Path) -> Iterator[Path]:
    """A file in the lake for the executors to find. Nothing is left of it, or of a new lake."""
    is_new = not list_names(root) and not root.exists()
    try:
        with staging_folder(root, f"doctor-{uuid.uuid4().hex}") as folder:
            (folder / "driver").write_bytes(b"written")
            yield folder / "driver"
    finally:
        if is_new:
            with suppress(OSError):
                root.rmdir()


def _some_photos(lake: Lake) -> list[str]:
    query = "SELECT image FROM posts WHERE NOT regexp_matches(image, ?) LIMIT 10"
    return [image for (image,) in lake.connect().execute(query, [WEB_URL]).fetchall()]


def _models(jobs: Sequence[Job], config: Settings) -> dict[str, bool]:
    found = (pkgutil.resolve_name(job.models)(config) for job in jobs if job.models)
    return {name: is_in_tasks for models in found for name, is_in_tasks in models.items() if name}


def _ask_executors(jobs: Sequence[Job], checks: dict[str, Check], deadline: float) -> list[Answer]:
    """Spark may wait for executors for ever, so it is left to a thread that the process does not wait for."""
    outcome: Future[list[Answer]] = Future()

    def ask() -> None:
        try:
            outcome.set_result(_run_in_every_slot(jobs, checks, deadline))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    try:
        return outcome.result(deadline - time.monotonic())
    except TimeoutError:
        advice = "Is the cluster full, or an executor larger than a worker? --wait gives them longer."
        return [("", {"executors": (False, f"did not all answer in time. {advice}")})]
    except Py4JJavaError as error:
        if not (cause := _NO_PYTHON.search(str(error))):
            raise
        advice = "Name the workers' Python with --python, or in spark.pyspark.python."
        return [("", {"python": (False, f"{cause[0]}. {advice}")})]


def _run_in_every_slot(jobs: Sequence[Job], checks: dict[str, Check], deadline: float) -> list[Answer]:
    spark = start_spark(load_settings().spark).sparkContext
    conf = dict(spark.getConf().getAll())
    for module in sorted({_USE_A_GPU[extra] for job in jobs for extra in job.extras if extra in _USE_A_GPU}):
        gpu = partial(probes.gpu, module, "spark.task.resource.gpu.amount" in conf)
        checks = checks | {f"GPU for {module}": gpu}
    slots = wait_for_slots(spark, 1 if is_dynamic(conf) else spark.defaultParallelism, patience=5)
    seconds = max(deadline - time.monotonic() - 3, 1)
    cloudpickle.register_pickle_by_value(probes)
    return spark.parallelize([seconds] * slots, slots).map(partial(probes.run_checks, checks)).collect()


def _rows(role: str, answers: Sequence[Answer]) -> list[dict[str, str]]:
    """One row for the hosts that found the same."""
    hosts: dict[tuple[str, Finding], set[str]] = defaultdict(set)
    for host, findings in answers:
        for each in findings.items():
            hosts[each].add(host)
    return [
        {"where": _describe(role, names), "check": check, "status": "ok" if ok else "FAILED", "found": text}
        for (check, (ok, text)), names in hosts.items()
    ]


def _describe(role: str, hosts: set[str]) -> str:
    names = sorted(filter(None, hosts))
    more = f" and {len(names) - 3} more" if len(names) > 3 else ""
    return f"{role} on {', '.join(names[:3])}{more}" if names else role
