import numpy as np
import pytest
from PIL import Image

from tagmill.errors import InputError
from tests.pictures import portraits, scene

torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")

from tagmill.vision import faces  # noqa: E402


def test_faces_are_counted(config):
    detector = faces.load_face_detector(config.images.face_model)
    assert [detector.count(picture) for picture in (scene(0), portraits(1), portraits(3))] == [0, 1, 3]


def test_the_boxes_equal_those_of_the_models_own_processor_in_float32(config):
    name, picture = config.images.face_model, portraits(2).resize((450, 300))
    processor = transformers.OwlViTProcessor.from_pretrained(name)
    size = {"height": faces.SIDE, "width": faces.SIDE}
    inputs = processor(text=[faces.QUERY], images=picture, size=size, return_tensors="pt")
    with torch.inference_mode():
        found = transformers.OwlViTForObjectDetection.from_pretrained(name)(
            **inputs, interpolate_pos_encoding=True
        )
    expected = found.pred_boxes[0, found.logits.flatten().topk(2).indices].numpy()
    boxes = faces.load_face_detector(name).find(picture)[:2]
    assert np.array(sorted(boxes.tolist())) == pytest.approx(np.array(sorted(expected.tolist())), abs=0.02)


def test_a_box_is_suppressed_only_by_one_that_counts():
    # Each shares 0.6 of its width with the next, an IoU of 0.43; the first and the third have one of 0.11.
    boxes = np.array([[x, 0.5, 0.1, 0.1] for x in (0.2, 0.24, 0.28)])
    assert [faces.count_distinct(some) for some in (boxes, boxes[[1, 0, 2]], boxes[:0])] == [2, 1, 0]


def test_a_model_that_cannot_be_had_is_named_with_the_way_out(tmp_path):
    with pytest.raises(InputError, match=r"images\.face_model"):
        faces.load_face_detector(str(tmp_path / "missing")).count(Image.new("RGB", (9, 9)))
