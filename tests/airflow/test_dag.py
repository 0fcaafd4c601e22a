import json
from datetime import UTC, datetime, timedelta
from itertools import combinations, pairwise
from pathlib import Path

import pytest

import tagmill as api
from tagmill.cli.arguments import build_parser
from tagmill.features.demo.sample import Sample, write_posts
from tagmill.spec.registry import JOBS

DAG = "tagmill_nightly"
MOSTLY_REJECTED = "post_id,tags,likes\nspam,#spam,1\n8,#spam,1,more\n9,#spam,1,more\n"
OWN = """
lake = "s3://photos/lake/"
input = "in/%Y/%d"
timezone = "Asia/Tokyo"
jobs = ["topics"]
config = "own.toml"
spark = { spark.executor.cores = 2, "spark.speculation" = true }
spark_by_job.topics = { "spark.executor.cores" = 4 }
arguments.ingest = ["--source", "flickr"]
arguments.publish = ["--set", "publish.min_posts=9", "--set=publish.max_rejected=0.5"]
"""


def test_the_dag_follows_the_declarations_and_its_settings(airflow, tmp_path):
    commands = build_parser().format_help()
    computed = [job for job in JOBS.values() if not job.takes_files and f"\n  {job.name} " in commands]
    computed.remove(JOBS["relabel"])
    every = f"jobs = {[job.name for job in computed]}"
    texts = [
        "",
        OWN,
        every,
        'refit_schedule = ""',
        "refit_on_drift = true",
        'refit_schedule = "weekly"',
        "job = []",
        'jobs = ["lables"]',
        'jobs = "run"',
        'arguments.ingest = "--private"',
    ]
    files = [tmp_path / f"{number}.toml" for number in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.write_text(text)
    printed = airflow.run("python", Path(__file__).with_name("describe.py"), *files)
    usual, own, whole, always, drifting, *refused = json.loads(printed.stdout.splitlines()[-1])

    assert {
        "ingest": ["turn"],
        "gate": ["ingest"],
        "choose": ["gate", "ingest"],
        "vocabulary": ["choose", "gate", "ingest"],
        "relabel": ["choose", "gate", "ingest"],
        "publish_relabelled": ["relabel"],
        "cooccurrence": ["vocabulary"],
        "stophashtags": ["vocabulary"],
        "hits": ["vocabulary"],
        "topics": ["stophashtags"],
        "report": ["publish"],
    }.items() <= usual["after"].items()
    assert "fetch" not in usual["after"]
    assert set(usual["after"]) - set(always["after"]) == {"choose", "relabel", "publish_relabelled"}
    # The first run, each Sunday, and the night after one that failed.
    assert (usual["refits"], drifting["refits"]) == ([3, 8, 15, 16, 22], [3, 8, 9, 15, 16, 22])

    assert set(own["after"]) == {"turn", "ingest", "gate", "vocabulary", "stophashtags", "topics", "publish"}
    assert own["inputs"] == [f"{tmp_path}/in/2026/02", f"{tmp_path}/in/2026/01"]
    assert own["arguments"]["ingest"][-4:] == ["--config", str(tmp_path / "own.toml"), "--source", "flickr"]
    assert {"--set=publish.min_posts=9", "--set=publish.max_rejected=0.5"} <= {*own["arguments"]["ingest"]}
    assert own["conf"]["gate"] == {"spark.executor.cores": "2", "spark.speculation": "true"}
    assert own["conf"]["topics"]["spark.executor.cores"] == "4"
    assert list(own["assets"]) == ["publish"] and "s3://photos/lake/topics" in own["assets"]["publish"]

    def before(task):
        return {earlier for direct in whole["after"][task] for earlier in (direct, *before(direct))}

    for first, second in combinations(computed, 2):
        assert first.name in before(second.name) or not {*first.writes} & {*second.reads}
    assert {"gate", *(job.name for job in computed if job.writes)} <= before("publish")
    assert "images" in before("relabel") and "vocabulary" not in before("publish_relabelled")
    for task, file in whole["files"].items():
        build_parser().parse_args([Path(file).stem, *whole["arguments"][task]])

    for found, words in zip(
        refused,
        ["as a cron line", "no setting", "cannot be among", "write jobs as", "as a list"],
        strict=True,
    ):
        assert words in found["error"]


def test_a_refused_day_fails_its_task_and_the_next_is_published(airflow, tmp_path):
    (tmp_path / "2026-03-01.csv").write_text(MOSTLY_REJECTED)
    (tmp_path / "2026-03-02.csv").write_text("post_id,tags\n1,#dog\n")
    airflow.configure('jobs = ["ingest"]', "retries = 0")
    airflow.run("airflow", "db", "migrate")

    refused = airflow.run("airflow", "dags", "test", DAG, "2026-03-02T02:00", check=False)
    assert "2 of 3 rows could not be read" in refused.stdout + refused.stderr
    states = {"turn": "success", "ingest": "failed", "gate": "failed", "publish": "upstream_failed"}
    assert (airflow.tasks("2026-03-01"), airflow.query("SELECT * FROM asset_event")) == (states, [])

    airflow.run("airflow", "dags", "test", DAG, "2026-03-03T02:00")
    assert api.open_lake(tmp_path / "lake").pandas("posts").post_id.tolist() == ["1"]
    updated = airflow.query("SELECT name FROM asset JOIN asset_event ON asset.id = asset_id ORDER BY name")
    assert updated == [(f"{DAG}.{table}",) for table in ("post_subjects", "posts", "rejected_rows")]


@pytest.mark.stress
def test_the_first_night_fits_and_the_next_only_labels(airflow, tmp_path):
    posts = next(Sample(600).chunks())
    write_posts(tmp_path / "2026-03-02.csv", iter([posts[:500]]))
    write_posts(tmp_path / "2026-03-03.csv", iter([posts[500:]]))
    airflow.configure('jobs = ["labels"]', "retries = 0")
    airflow.run("airflow", "db", "migrate")
    for end in ("2026-03-03T02:00", "2026-03-04T02:00"):
        airflow.run("airflow", "dags", "test", DAG, end)

    first, second = (
        {task for task, state in airflow.tasks(day).items() if state == "success"}
        for day in ("2026-03-02", "2026-03-03")
    )
    assert {"labels", "publish"} <= first and "relabel" not in first
    assert second == {"turn", "ingest", "gate", "choose", "relabel", "publish_relabelled"}
    assert api.open_lake(tmp_path / "lake").pandas("labels").post_id.nunique() == 600


@pytest.mark.stress
def test_two_days_a_failed_job_and_a_backfill_under_a_real_scheduler(airflow, tagmill, tmp_path):
    today = datetime.now(UTC).date()
    older, bad, last = (today - timedelta(days) for days in (3, 2, 1))
    posts = next(Sample(1_000).chunks())
    write_posts(tmp_path / f"{older}.csv", iter([posts[:600]]))
    write_posts(tmp_path / f"{last}.csv", iter([posts[600:]]))
    (tmp_path / f"{bad}.csv").write_text(MOSTLY_REJECTED)
    (tmp_path / "own.toml").write_text(f'topics.embeddings = "{tmp_path}/no-such-model"')
    airflow.configure(
        'schedule = "0 0 * * *"',
        'config = "own.toml"',
        'refit_schedule = ""',
        "retries = 1",
        "retry_seconds = 1",
        "wait_seconds = 45",
    )
    for command in ("db migrate", "dags reserialize", f"dags unpause {DAG}"):
        airflow.run("airflow", *command.split())

    with airflow.serving():
        airflow.wait_for_runs(1)
        unfinished = {task: state for task, state in airflow.tasks(last).items() if state != "success"}
        assert unfinished == {"topics": "failed"} | dict.fromkeys(
            ["labels", "publish", "report"], "upstream_failed"
        )
        assert airflow.tasks(last, "try_number")["topics"] == 2
        assert (
            len(api.open_lake(tmp_path / "lake").arrow("posts")),
            airflow.query("SELECT * FROM asset_event"),
        ) == (0, [])

    # With the scheduler stopped: SQLite takes one writer, and `backfill create` does not wait for it.
    (tmp_path / "own.toml").write_text("")
    airflow.run("airflow", "tasks", "clear", DAG, "--task-regex", "topics", "--downstream", "--yes")
    dates = ["--from-date", older, "--to-date", bad, "--max-active-runs", 2]
    airflow.run("airflow", "backfill", "create", "--dag-id", DAG, *dates)
    with airflow.serving():
        airflow.wait_for_runs(3)

    assert {*airflow.tasks(last).values(), *airflow.tasks(older).values()} == {"success"}
    assert [airflow.tasks(bad)[task] for task in ("gate", "vocabulary")] == ["failed", "upstream_failed"]
    assert (
        len(
            airflow.query(
                "SELECT 1 FROM asset JOIN asset_event ON asset.id = asset_id WHERE name = ?", f"{DAG}.labels"
            )
        )
        == 2
    )

    starts, ends = (
        {day: airflow.tasks(day, f"t.{end}_date") for day in (older, bad, last)} for end in ("start", "end")
    )
    side_by_side = ("cooccurrence", "stophashtags", "hits")
    assert max(starts[older][task] for task in side_by_side) < min(ends[older][task] for task in side_by_side)
    spans = sorted((starts[day]["ingest"], ends[day]["gate" if day == bad else "report"]) for day in starts)
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(spans))

    nightly = api.open_lake(tmp_path / "lake")
    assert nightly.history().posts.tolist() == [400, 1_000]
    assert (tmp_path / "lake/report.html").exists()
    assert (
        tagmill(
            "run", tmp_path / f"{older}.csv", tmp_path / f"{last}.csv", "--lake", tmp_path / "once"
        ).status
        == 0
    )
    for table in ("posts", "rejected_rows", "vocabulary", "cooccurrence", "labels"):
        rows = [
            lake.sql(f"FROM {table} ORDER BY ALL").fetchall()
            for lake in (nightly, api.open_lake(tmp_path / "once"))
        ]
        assert rows[0] == rows[1], table
