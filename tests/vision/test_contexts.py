import numpy as np
import pyarrow as pa

from tagmill.features.images.spec import IMAGES
from tagmill.vision.contexts import ZeroShotClassifier, classify

X, Y = np.array([[100.0, 0]]), np.array([[0, 100.0]])
CLASSIFIER = ZeroShotClassifier(
    {
        "kind": {"photo": X, "placeholder": Y},
        "scene1": {"city": X, "food": Y},
        "scene2": {"indoor": Y, "outdoor": X},
        "scenery": {"city": X, "landscape": Y},
        "light": {"day": X, "night": Y},
    }
)
PLAIN = {"width": 400, "height": 300, "mean_colour": [200, 40, 40], "flatness": 0.1, "embedding": [1, 0]}


def classified(*rows):
    photos = pa.Table.from_pylist(rows, IMAGES.arrow).drop_columns(["kind", "contexts"])
    return [
        (row["kind"], row["contexts"] and dict(row["contexts"]))
        for row in classify(photos, CLASSIFIER).to_pylist()
    ]


def test_each_context_has_its_class_and_a_broken_photo_has_none():
    phone = {"camera": "Apple iPhone 8", "flash": True, "faces": 5, "height": 401, "embedding": [0.6, 0.8]}
    broken, plain, square = classified({"error": "truncated"}, PLAIN, PLAIN | phone)
    assert broken == (None, None)
    assert plain[1] == {
        "flash": "unknown",
        "orientation": "landscape",
        "colour": "red",
        "scene1": "city",
        "scene2": "outdoor",
        "scenery": "city",
        "light": "day",
    }
    assert square[1] == {
        "device": "phone",
        "flash": "on",
        "orientation": "square",
        "faces": "3+",
        "colour": "red",
        "scene1": "food",
        "scene2": "indoor",
        "scenery": "landscape",
        "light": "night",
    }


def test_only_a_flat_picture_can_be_a_placeholder():
    alike = PLAIN | {"embedding": [0, 1]}
    assert [kind for kind, _ in classified(alike, alike | {"flatness": 0.9})] == ["photo", "placeholder"]
