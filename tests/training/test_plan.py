import pyarrow as pa
import pytest

from tagmill.features.dataset.spec import DATASET
from tagmill.features.labels.spec import CLASSES
from tagmill.features.training.plan import choose_classes


@pytest.mark.parametrize(("parents", "is_single"), [([], True), (["Animal"], False)])
def test_a_class_never_competes_with_its_parent_however_few_its_photos(lake, config, parents, is_single):
    labels = [["Car"]] * 10 + [["Cake"]] * 9 + [["Dog", "Animal"]]
    rows = [{"post_id": str(post), "split": "train", "labels": each} for post, each in enumerate(labels)]
    lake.replace(DATASET, pa.Table.from_pylist(rows, DATASET.arrow))
    lake.replace(CLASSES, pa.Table.from_pylist([{"label": "Dog", "parents": parents}], CLASSES.arrow))
    assert choose_classes(lake, config.train)[0].is_single == is_single
