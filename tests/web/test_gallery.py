import pytest

from tagmill.features.dataset.report import PHOTOS_A_ROW, section
from tests.photo_lakes import jpeg, make_dataset, store_photos
from tests.web.test_report import HOSTILE, browser, open_report  # noqa: F401


def test_a_lake_without_a_training_set_has_no_gallery(lake):
    assert section(lake.connect()) == {}


@pytest.mark.usefixtures("spark")
def test_each_class_shows_a_bounded_sample_with_every_reason(lake, open_report):  # noqa: F811
    sound = {"labels": {HOSTILE: 0.9}, "thumbnail": jpeg()}
    photos = {f"{HOSTILE}{n}": sound for n in range(30)}
    photos["small"] = sound | {"width": 9}
    photos["wrong"] = sound | {"labels": {HOSTILE: {"reason": "not in the photo"}}}
    photos["broken"] = sound | {"error": "the file is empty", "thumbnail": None}
    store_photos(lake, photos, [HOSTILE, "yak"])
    make_dataset(lake, per_class=10)

    page = open_report()
    first, second = page.locator("#gallery article").all()
    assert first.locator("h3 bdi").inner_text() == HOSTILE
    assert "10 short" in second.inner_text()
    assert first.locator(".kept img").count() == first.locator(".tone0 img").count() == PHOTOS_A_ROW
    assert set(first.locator(".tone0 figcaption").all_inner_texts()) == {
        "class is full",
        "label dropped",
        "too small",
    }
    assert set(page.eval_on_selector_all("#gallery img", "all => all.map(img => img.naturalWidth)")) == {96}


@pytest.mark.usefixtures("spark")
def test_a_reason_has_one_count_and_a_thumbnail_can_be_enlarged(lake, open_report):  # noqa: F811
    refuted = {"dog": {"reason": "not in the photo"}}
    labels = {"none": refuted, "cat": refuted | {"cat": 0.9}, HOSTILE: {"dog": 0.9}}
    store_photos(lake, {post: {"labels": own, "thumbnail": jpeg()} for post, own in labels.items()})
    make_dataset(lake)

    page = open_report()
    assert page.locator("#gallery tr", has_text="label dropped").locator("td").last.inner_text() == "1"
    dogs = page.locator("#gallery article").last
    assert "label dropped 1; shows another class 1" in dogs.locator("h3").inner_text()
    assert page.locator(".glosses dt").all_inner_texts() == ["label dropped:", "shows another class:"]

    thumbnail, enlarged = dogs.locator(".kept img"), page.locator("#enlarged")
    thumbnail.press("Enter")
    assert enlarged.locator("p").inner_text() == f"Post {HOSTILE}"
    assert enlarged.locator("img").bounding_box()["width"] > 4 * thumbnail.bounding_box()["width"]
    page.keyboard.press("Escape")
    assert enlarged.is_hidden()
    thumbnail.click()
    page.mouse.click(1, 1)
    assert enlarged.is_hidden()
