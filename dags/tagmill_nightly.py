"""tagmill's nightly Airflow DAG, made from the jobs' declarations. docs/airflow.md explains it.

    turn ─▶ ingest ─▶ gate ─▶ choose ─┬▶ the jobs, side by side where they can be ─▶ publish ─▶ report
                                      └▶ relabel ─▶ publish_relabelled

Readers see nothing of a night until it is published. The settings are in tagmill_nightly.toml.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any

import pendulum
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import (
    DAG,
    Asset,
    BaseBranchOperator,
    BaseOperator,
    BaseSensorOperator,
    Context,
    CronDataIntervalTimetable,
)
from croniter import croniter

HERE = Path(__file__).resolve()
sys.path.append(str(HERE.parents[1] / "lib"))  # the specs need only msgspec, which Airflow has

import tagmill  # noqa: E402
from tagmill.spec.job import Job  # noqa: E402
from tagmill.spec.registry import FITTING, JOBS, MAIN_JOB, with_first, with_upstream  # noqa: E402

INGEST, LABELS, RELABEL = JOBS["ingest"], JOBS["labels"], JOBS["relabel"]
FINISHED = ("success", "failed", "skipped", "upstream_failed", "removed")


class JobOperator(SparkSubmitOperator):
    """Submits one of tagmill's job files as spark-submit.sh does."""

    def __init__(self, *, python: str, profiles: Sequence[str], **options: Any) -> None:
        # In cluster mode spark-submit can succeed while the job fails. As a client, it is the job.
        super().__init__(deploy_mode="client", **options)
        self.python, self.profiles = python, profiles

    def execute(self, context: Context) -> None:
        hook = self._get_hook()
        hook.get_connection(self._conn_id)  # where there is none, the hook would submit to YARN
        options = ["--master", hook._connection["master"], "--deploy-mode", "client"]
        options += [f"--profile={profile}" for profile in self.profiles]
        options += [f"--conf={name}={value}" for name, value in self.conf.items()]
        command = [Path(self.application).stem, *self.application_args]
        home = os.environ.get("SPARK_HOME") or self._run_python(
            "-c", "import pyspark; print(pyspark.__path__[0])"
        )
        path = f"{home}/bin{os.pathsep}{os.environ['PATH']}"  # before any Spark that the provider brought
        with (
            environment({"SPARK_HOME": home, "PATH": path, "PYSPARK_PYTHON": self.python}),
            tempfile.NamedTemporaryFile("w", suffix=".conf") as file,
        ):
            properties = self._run_python("-m", "tagmill.cli.spark_submit", *options, "--", *command)
            print(properties, file=file, flush=True)
            if "spark.driver.bindAddress=127.0.0.1" in properties:
                os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
            # The user's are in the file now, joined with tagmill's own, which they would otherwise replace.
            self.properties_file, self.conf = file.name, {}
            super().execute(context)

    def _run_python(self, *arguments: str) -> str:
        answer = subprocess.run([self.python, *arguments], capture_output=True, text=True, check=False)
        if answer.returncode:
            raise RuntimeError(f"{self.python} could not prepare the job: {answer.stderr}")
        return answer.stdout.strip()


class OtherRunsSensor(BaseSensorOperator):
    """Waits until no other run is at work on the lake. `max_active_runs` does not hold back backfills."""

    def __init__(self, **options: Any) -> None:
        # One instance polls at a time, so that two cannot both find the lake free.
        super().__init__(mode="reschedule", max_active_tis_per_dag=1, timeout=timedelta(days=30), **options)

    def poke(self, context: Context) -> bool:
        task, leaves = context["ti"], [leaf.task_id for leaf in self.dag.leaves]
        for run, states in task.get_task_states(self.dag_id, task_ids=[self.task_id, *leaves]).items():
            began = states.get(self.task_id) == "success"
            unfinished = any(state not in FINISHED for state in states.values())
            if began and unfinished and task.get_dagrun_state(self.dag_id, run) == "running":
                self.log.info("Waiting for the run %s", run)
                return False
        return True


class RefitChoice(BaseBranchOperator):
    """Follows the jobs that fit, or else `relabel`. `status` is the command that describes the last fit."""

    def __init__(self, *, status: Sequence[str], settings: Mapping[str, Any], **options: Any) -> None:
        super().__init__(**options)
        self.status, self.settings = status, settings

    def choose_branch(self, context: Context) -> list[str]:
        answer = subprocess.run(self.status, capture_output=True, text=True, check=False)
        self.log.info("The labeller: %s", answer.stdout + answer.stderr)
        status = None if answer.returncode else json.loads(answer.stdout)
        if is_refit_due(self.settings, status, context["dag_run"], pendulum.now()):
            return sorted(self.downstream_task_ids - {RELABEL.name})
        return [RELABEL.name]


def is_refit_due(
    settings: Mapping[str, Any], status: Mapping[str, Any] | None, run: Any, now: datetime
) -> bool:
    """Also where there is no labeller, and where the last scheduled refit was missed or failed."""
    if status is None or (settings["refit_on_drift"] and status["refit_because"]):
        return True

    def is_scheduled(after: datetime, until: datetime) -> bool:
        start = after.astimezone(pendulum.timezone(settings["timezone"]))
        return croniter(settings["refit_schedule"], start).get_next(datetime) <= until

    is_its_night = run.data_interval_start and is_scheduled(run.data_interval_start, run.data_interval_end)
    return bool(is_its_night) or is_scheduled(datetime.fromisoformat(status["fitted_at"]), now)


def build_dag(settings: Mapping[str, Any]) -> DAG:
    zone = pendulum.timezone(settings["timezone"])
    jobs = choose_jobs(settings["jobs"])
    lake = ["--lake", settings["lake"], *(["--config", settings["config"]] if settings["config"] else [])]

    def day_input(run: Any) -> str:
        """A run that was triggered without a date takes yesterday."""
        start = run.data_interval_start or run.run_after - timedelta(days=1)
        return start.astimezone(zone).strftime(settings["input"])

    def submit(name: str, job: str, *arguments: str, **options: Any) -> JobOperator:
        return JobOperator(
            task_id=name,
            name=f"tagmill-{name}",
            application=str(job_file(job)),
            application_args=[*arguments, *lake, *settings["arguments"].get(job, [])],
            conf=as_properties(settings["spark"]) | as_properties(settings["spark_by_job"].get(job, {})),
            conn_id=settings["connection"],
            python=settings["python"],
            profiles=settings["profiles"].get(job, []),
            **options,
        )

    def publish_after(name: str, writers: Sequence[Job]) -> JobOperator:
        """Chain the jobs' tasks, and end them with one that publishes their tables."""
        parts = [part for job in writers for part in with_first(job, separately=True)]
        tables = sorted({table.name for job in parts for table in job.writes if not table.is_internal})
        uri = as_uri(settings["lake"])
        assets = [Asset(f"{dag.dag_id}.{table}", f"{uri}/{table}", group="table") for table in tables]
        publish = submit(name, "publish", *(job.name for job in writers), outlets=assets)
        waits = find_dependencies(writers)
        for job in writers[1:]:
            earlier = [task for other in waits[job] for task in chains[other]]
            chains[job][0] << [
                task for task in earlier if task.task_id not in chains[job][0].upstream_task_ids
            ]
        last = [job for job in writers if not any(job in earlier for earlier in waits.values())]
        publish << [task for job in last for task in chains[job]]
        return publish

    with DAG(
        settings["dag_id"],
        description="A day's posts into the lake, through the quality gate, to published labels",
        # A bare cron line would give every run an interval of no length.
        schedule=CronDataIntervalTimetable(settings["schedule"], zone),
        start_date=pendulum.instance(datetime.combine(settings["start_date"], time()), zone),
        catchup=False,
        max_active_runs=1,
        default_args={
            "retries": settings["retries"],
            "retry_delay": timedelta(seconds=settings["retry_seconds"]),
        },
        user_defined_macros={"day_input": day_input},
        tags={"tagmill"},
    ) as dag:
        day = "{{ day_input(dag_run) }}"
        # Ingest applies the quality gate's limits, so it needs those that were given to `publish`.
        words = [word.removeprefix("--set=") for word in settings["arguments"].get("publish", [])]
        limits = [word for word in words if word.startswith("publish.")]
        own = {INGEST: [day, *(f"--set={limit}" for limit in limits)]}
        tasks = {
            job: submit(job.name, job.name, *own.get(job, []), "--no-publish", doc_md=job.summary)
            for job in jobs
        }
        # Ingest judges the day itself. This task repeats its reason, and refuses an empty day too.
        gate = submit("gate", "publish", "--check", "--input", day, trigger_rule="all_done")
        OtherRunsSensor(task_id="turn", poke_interval=settings["wait_seconds"]) >> tasks[INGEST] >> gate
        # For each job, its own task and then any that checks it.
        chains: dict[Job, list[BaseOperator]] = {job: [task] for job, task in tasks.items()}
        chains[INGEST].append(gate)
        writers = [job for job in jobs if job.writes]
        # What such a job leaves, such as the report, has no versions: to write it is to publish it.
        publish_after("publish", writers) >> [tasks[job] for job in jobs if not job.writes]

        if LABELS in jobs and settings["refit_schedule"]:
            waits, refitting = find_dependencies(writers), set[Job]()
            for job in writers:
                if job in FITTING or waits[job] & refitting:
                    refitting.add(job)
            chains[RELABEL] = [submit(RELABEL.name, RELABEL.name, "--no-publish", doc_md=RELABEL.summary)]
            publish_after("publish_relabelled", [*(job for job in writers if job not in refitting), RELABEL])
            status = [settings["python"], "-m", "tagmill", "label", "--status", "--format", "json", *lake]
            choose = RefitChoice(task_id="choose", status=status, settings=settings)
            first = [tasks[job] for job in refitting if not waits[job] & refitting]
            choose << chains[INGEST]
            choose >> [*first, *chains[RELABEL]]
    return dag


def choose_jobs(names: Sequence[str]) -> list[Job]:
    """The named jobs and all that they need, in running order: `ingest` first."""
    known = {"run": [job for job in MAIN_JOB if not job.on_request]}
    named = [
        job for job in JOBS.values() if job.has_command and not job.takes_files and not job.without_refit
    ]
    known |= {job.name: [job] for job in (INGEST, *named)}
    if unknown := [name for name in names if name not in known]:
        raise ValueError(f"{unknown[0]} cannot be among the DAG's jobs. Choose from {', '.join(known)}.")
    wanted = [part for name in names for job in known[name] for part in with_first(job)]
    needed = with_upstream([job for job in wanted if job.has_command])
    return [INGEST, *(job for job in needed if job is not INGEST)]


def job_file(name: str) -> Path:
    return Path(tagmill.__file__).with_name("jobs") / f"{name}.py"


def find_dependencies(jobs: Sequence[Job]) -> dict[Job, set[Job]]:
    """For each job, the earlier ones that it waits for directly. All wait for the first."""

    def conflict(one: Job, other: Job) -> bool:
        return bool({*one.writes} & {*other.reads, *other.writes} or {*one.reads} & {*other.writes})

    waits: dict[Job, set[Job]] = {}
    before: dict[Job, set[Job]] = {}
    for place, job in enumerate(jobs):
        conflicting = {earlier for earlier in jobs[:place] if earlier is jobs[0] or conflict(earlier, job)}
        indirect = set().union(*(before[earlier] for earlier in conflicting))
        waits[job], before[job] = conflicting - indirect, conflicting | indirect
    return waits


def load_settings(own: str | None) -> dict[str, Any]:
    """The defaults, then the file `own`."""
    settings = read_settings(HERE.with_suffix(".toml"))
    for name, value in read_settings(Path(own).absolute()).items() if own else ():
        if name not in settings:
            raise ValueError(f"{own}: {name} is no setting of the DAG. They are {', '.join(settings)}.")
        if type(value) is not type(settings[name]):
            raise ValueError(f"{own}: write {name} as {HERE.with_suffix('.toml').name} does.")
        settings[name] = value
    lists = [*settings["arguments"].items(), *settings["profiles"].items()]
    if unknown := sorted({*dict(lists), *settings["spark_by_job"]} - {*JOBS, "publish"}):
        raise ValueError(f"{own}: {unknown[0]} is no job.")
    if not all(isinstance(words, list) for _, words in lists):
        raise ValueError(f'{own}: write the arguments or profiles of a job as a list, such as ["gpu"].')
    if settings["refit_schedule"] and not croniter.is_valid(settings["refit_schedule"]):
        raise ValueError(
            f'{own}: write refit_schedule as a cron line, such as "0 0 * * 0", or leave it empty.'
        )
    return settings


def read_settings(file: Path) -> dict[str, Any]:
    settings = tomllib.loads(file.read_text("utf-8-sig"))
    for name in ("lake", "input", "config", "python"):
        if (path := settings.get(name)) and "://" not in path:
            folder = str(file.parent).replace("%", "%%") if name == "input" else file.parent
            # Links stay: a virtual environment's Python is one.
            settings[name] = os.path.normpath(Path(folder, Path(path).expanduser()))
    return settings


def as_properties(table: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """TOML nests a dotted name that is not in quotes."""
    flat = {}
    for name, value in table.items():
        if isinstance(value, dict):
            flat |= as_properties(value, f"{prefix}{name}.")
        else:
            flat[f"{prefix}{name}"] = str(value).lower() if isinstance(value, bool) else str(value)
    return flat


def as_uri(lake: str) -> str:
    return lake.rstrip("/") if "://" in lake else Path(lake).as_uri()


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    """The operator's own `env_vars` do not reach spark-submit on Kubernetes."""
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


nightly = build_dag(load_settings(os.environ.get("TAGMILL_DAG")))
