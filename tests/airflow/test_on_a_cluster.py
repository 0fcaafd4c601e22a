"""The DAG under a real scheduler, against three hosts and a lake in S3."""

import json
from datetime import UTC, datetime, timedelta

import pytest

import tagmill as api
from tagmill.artifacts import has_extra
from tagmill.cli.spark_submit import properties
from tagmill.features.training.generated_photos import write_scenes
from tagmill.features.training.weights import find_pretrained
from tagmill.recommend.suggester import Suggester
from tagmill.settings import load_settings
from tests.cluster.hosts import INSTALLED, MASTER, SMALL

DAG = "tagmill_nightly"
SETTINGS = """
images.model = ""
recommender.queries = 0
train = { depth = 18, side = 64, head_epochs = 2, epochs = 1 }
"""


@pytest.mark.stress
@pytest.mark.skipif(not all(map(has_extra, ["vision", "train"])), reason="needs `make install`")
def test_photos_a_model_and_the_recommender_go_live_with_publish(airflow, cluster, prefix, tmp_path):
    day = datetime.now(UTC).date() - timedelta(days=1)
    write_scenes(tmp_path / f"in/{day}", posts=64)
    cluster.upload(tmp_path / "in", f"{prefix}/in")
    # The hosts can download neither the jars nor the weights.
    properties(
        ["--master", MASTER, *(f"--conf={n}={value}" for n, value in INSTALLED.items())], ["run", prefix]
    )
    find_pretrained(load_settings(changes={"train.depth": 18}).train)

    (tmp_path / "own.toml").write_text(f'{SETTINGS}topics.embeddings = "{tmp_path}/no-such-model"')
    airflow.move_to(cluster.driver, MASTER)
    airflow.configure(
        'schedule = "0 0 * * *"',
        'jobs = ["run", "train", "annotate", "recommender"]',
        'config = "own.toml"',
        'refit_schedule = ""',
        "retries = 0",
        "[spark]",
        *(f'"{name}" = {json.dumps(value)}' for name, value in (SMALL | INSTALLED).items()),
        lake=f"{prefix}/lake",
        days=f"{prefix}/in/%Y-%m-%d/posts.csv",
    )
    for command in ("db migrate", "dags reserialize", f"dags unpause {DAG}"):
        airflow.run("airflow", *command.split())

    def suggested():
        try:
            return Suggester.open(f"{prefix}/lake").suggest(["sand", "sea"], k=1, descriptive=True)[0].tag
        except Exception as error:
            return str(error)

    # `topics` fails, and the recommender does not wait for it.
    with airflow.serving():
        airflow.wait_for_runs(1)
    states = [airflow.tasks(day)[task] for task in ("images", "recommender", "topics", "publish")]
    assert states == ["success", "success", "failed", "upstream_failed"]
    assert "waits for `tagmill publish`" in cluster.driver.call(suggested)

    (tmp_path / "own.toml").write_text(SETTINGS)
    airflow.run("airflow", "tasks", "clear", DAG, "--task-regex", "topics", "--downstream", "--yes")
    with airflow.serving():
        airflow.wait_for_runs(1)
    assert {*airflow.tasks(day).values()} == {"success"}
    assert cluster.driver.call(suggested) == "beach"

    lake = api.open_lake(cluster.download(f"{prefix}/lake", tmp_path / "copy"))
    assert len(lake.history()) == 1
    assert lake.sql("SELECT count(DISTINCT post_id) FROM predictions").fetchall() == [(64,)]
    assert lake.sql("SELECT ranks FROM model_versions").fetchall() == [(2,)]
    assert (tmp_path / "copy/report.html").exists()
