import json

import numpy as np
import pyarrow as pa
import pytest

from tagmill.features.labels.spec import LABELS
from tagmill.lake.log import DeltaLog
from tagmill.lake.maintenance import vacuum_tables
from tagmill.lake.publications import publish

NAMES = [f"{start}{number}" for start in ("a", "Z", "é", "犬", "🐶") for number in range(60)]


def generated(count, seed):
    rng = np.random.default_rng(seed)
    given = {
        "post_id": [f"post-{seed}-{row // 8}" for row in range(count)],
        "label": rng.choice(NAMES, count),
    }
    given |= {"score": (score := rng.random(count)), "kept": score > 0.5}
    return pa.table({name: given.get(name, pa.nulls(count)) for name in LABELS.names})


def in_order(rows):
    return rows.sort_by([("post_id", "ascending"), ("score", "ascending")])


def test_the_log_has_three_columns_ranges_and_no_id(lake):
    lake.replace(LABELS, rows := generated(500, 0))
    log = DeltaLog(lake.root, LABELS)
    [added] = [json.loads(action["stats"]) for kind, action in log.actions(1) if kind == "add"]
    for key, extreme in {"minValues": min, "maxValues": max}.items():
        assert added[key] == {name: extreme(rows[name].to_pylist()) for name in ("label", "kept", "score")}
    assert "post-0" not in log.entry(1).read_text()


def test_after_a_vacuum_delta_spark_skips_the_other_labels(lake, spark, monkeypatch):
    monkeypatch.setattr("tagmill.lake.clustering.LEAST_ROWS", 10_000)

    def add_and_vacuum(*parts):
        for rows in parts:
            lake.append(LABELS, rows)
        publish(lake, [LABELS])
        before = in_order(lake.load(LABELS)), lake.fingerprint(LABELS)
        vacuum_tables(lake, 7)
        assert (in_order(lake.load(LABELS)), lake.fingerprint(LABELS)) == before
        return set(lake.files(LABELS))

    clustered = add_and_vacuum(generated(20_000, 0), generated(20_000, 1))
    later = add_and_vacuum(generated(200, 2), generated(200, 3))
    assert len(clustered) == pytest.approx(32, abs=2)
    assert clustered < later and len(later - clustered) == 1  # the two small ones are merged, and no others

    wanted = spark.read.format("delta").load(str(lake.root / "labels")).where("label = '犬7' AND kept")
    assert len(wanted.inputFiles()) == 2
    assert wanted.count() == len(lake.load(LABELS).to_pandas().query("label == '犬7' and kept")) > 0
