"""The main job on the Spark and Arrow that pip installs. `make test-spark4` runs the core's tests there."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tagmill import open_lake
from tagmill.features.demo.sample import write_sample
from tests.cluster.servers import free_ports
from tests.scenes import labelled_scenes

ROOT = Path(__file__).parents[1]
PYTHON = ROOT / ".venvs/current/bin/python"
KEPT = "SELECT DISTINCT post_id, label FROM labels WHERE kept AND origin = 'owner'"
BY_SPARK_CONNECT = """
import json, sys, tagmill
from pyspark.sql import SparkSession
from pyspark.sql.connect.session import SparkSession as Client

options = {"spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin", "spark.ui.enabled": "false"}
options |= {"spark.connect.grpc.binding.address": "127.0.0.1", "spark.connect.grpc.binding.port": sys.argv[2]}
server = SparkSession.builder.master("local[1]").config(map=options).getOrCreate()
spark = Client(f"sc://127.0.0.1:{sys.argv[2]}")
posts = spark.createDataFrame([("1", ["poodle", "instagood"])], "post_id string, tags array<string>")
labels = tagmill.open_lake(sys.argv[1]).labeller().label_frame(posts)
print(json.dumps([type(labels).__module__, [row.label for row in labels.where("kept").collect()]]))
spark.stop()
"""

pytestmark = pytest.mark.skipif(
    not PYTHON.exists(), reason="`make .venvs/current` builds Spark 4's environment"
)


def run_there(script, *arguments):
    """What it prints. It runs without what this process's own Spark has put into the environment."""
    environment = {name: value for name, value in os.environ.items() if "SPARK" not in name}
    environment |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": str(PYTHON)}
    command = [PYTHON, "-c", script, *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_labeller_takes_a_frame_of_spark_connect(spark):
    root = labelled_scenes().root
    module, labels = json.loads(run_there(BY_SPARK_CONNECT, root, *free_ports(1)).splitlines()[-1])
    expected = [row.label for row in open_lake(root).labeller().label(["poodle", "instagood"]) if row.kept]
    assert module == "pyspark.sql.connect.dataframe"
    assert labels == expected and "dog" in labels


def test_spark_4_keeps_the_same_labels(lake, tagmill, tmp_path):
    write_sample(posts := tmp_path / "posts.csv", posts=400)
    options = [posts, "--set", "topics.subjects=0", "--set", "topics.count=4"]
    script = "import pyspark, tagmill.cli; assert pyspark.__version__ > '4'; exit(tagmill.cli.main())"
    run_there(script, "run", *options, "--lake", tmp_path / "current")
    assert tagmill("run", *options).status == 0
    ours, theirs = (set(open_lake(root).sql(KEPT).fetchall()) for root in (lake.root, tmp_path / "current"))
    assert len(ours) > 1_000
    assert len(ours ^ theirs) <= len(ours) // 200  # another NumPy can round a score at the threshold
