import numpy as np
import pytest
from PIL import Image, ImageOps

from benchmarks.edits import EDITS, caption
from benchmarks.planted_copies import as_jpeg, texture

pytest.importorskip("cv2")

from tagmill.copies.matching import Picture, are_copies


@pytest.fixture
def same(config):
    def judge(*photos):
        one, other = (Picture(as_jpeg(ImageOps.contain(photo, (192, 192)))) for photo in photos)
        return are_copies(one, other, config.copies)

    return judge


def photo(seed):
    return texture(seed, (400, 300))


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("seed", range(3))
def test_an_edited_photo_is_a_copy_of_its_original_only(same, edit, seed):
    edited = edit(photo(seed), np.random.default_rng(seed))
    assert same(photo(seed), edited)
    assert same(edited, photo(seed))
    assert not same(photo(seed + 1), edited)


def test_a_crop_may_be_mirrored_or_turned(same):
    cropped = photo(0).crop((60, 20, 350, 260))
    assert same(photo(0), ImageOps.mirror(cropped))
    assert same(photo(0), cropped.rotate(90, expand=True))


def test_a_shared_caption_or_frame_makes_no_copy(same):
    assert not same(*(caption(photo(seed), np.random.default_rng(0)) for seed in (1, 2)))
    framed = [photo(0), photo(0)]
    for seed, frame in enumerate(framed, 1):
        frame.paste(photo(seed).crop((0, 0, 330, 240)), (35, 30))
    assert not same(*framed)


def test_a_small_part_is_no_copy(same):
    assert not same(photo(0), photo(0).crop((0, 0, 140, 110)))


@pytest.mark.parametrize("size", [(400, 300), (4000, 21), (1, 1)])
def test_a_flat_picture_is_a_copy_of_nothing(same, size):
    flat = Image.new("RGB", size, "grey")
    assert not same(flat, flat)
    assert not same(flat, photo(0))
