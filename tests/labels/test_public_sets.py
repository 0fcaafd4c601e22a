import gzip

import pytest

from tagmill.features.labels.evaluation import evaluate_labels
from tagmill.readers.answers import read_right_labels
from tests.corpora import query, run


@pytest.fixture
def mirflickr(real_data):
    if not (real_data / "mirflickr").is_dir():
        pytest.skip("MIRFLICKR is not among the public data sets beside the checkout")
    return real_data / "mirflickr"


def measure_labels(lake, gold):
    run(lake, "labels")
    rows = evaluate_labels(lake.connect(), read_right_labels(gold))
    return {(row["method"], row["measure"]): row["value"] for row in rows}


def test_labels_beat_the_raw_tags_on_a_sample_of_mirflickr(mirflickr, tagmill, lake, spark, tmp_path):
    with gzip.open(mirflickr / "posts.csv.gz") as file:
        header, *posts = file
    (tmp_path / "posts.csv").write_bytes(b"".join([header, *posts[::5]]))
    assert tagmill("ingest", tmp_path / "posts.csv").status == 0
    values = measure_labels(lake, mirflickr / "gold.csv.gz")
    assert values["tagmill", "mean AP"] > values["raw tags", "mean AP"] + 0.15
    assert values["tagmill", "pooled precision"] > values["raw tags", "pooled precision"] - 0.05
    assert values["tagmill", "pooled recall"] > 1.2 * values["raw tags", "pooled recall"]


@pytest.mark.stress
def test_mirflickr_labels_beat_the_raw_tags(mirflickr, tagmill, lake, spark):
    assert tagmill("ingest", mirflickr / "posts.csv.gz").status == 0
    values = measure_labels(lake, mirflickr / "gold.csv.gz")
    assert values["tagmill", "mean AP"] > 0.51
    assert values["tagmill", "pooled precision"] > 0.86
    assert values["tagmill", "pooled recall"] > 1.2 * values["raw tags", "pooled recall"]


@pytest.mark.stress
def test_instagram_bait_goes_and_things_stay(real_data, tagmill, lake, spark):
    assert tagmill("ingest", real_data / "ig-search-2019/posts.csv.gz").status == 0
    run(lake, "labels")
    kept = dict(query(lake, "SELECT tag, avg(kept::int) FROM labels GROUP BY tag"))
    assert max(kept[tag] for tag in ("instagood", "love", "photooftheday", "follow")) == 0
    assert min(kept[tag] for tag in ("dog", "sunset", "food", "dogsofinstagram")) > 0.8
