import shutil

import pytest
from playwright.sync_api import sync_playwright

from tagmill.jobs import report

HOSTILE = "</script><img src=pixel.png onerror=\"document.title='ran'\">&amp;"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser, lake, config):
    """Write and open the report. A test fails if the page complains or asks for anything but itself."""
    page, requests, complaints = browser.new_page(offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    address = (lake.root / "report.html").as_uri()

    def write_and_open():
        report.run(lake, config)
        page.goto(address)
        return page

    yield write_and_open
    page.close()
    assert (requests, complaints) == ([address], [])


@pytest.fixture
def page(fill, open_report):
    fill(
        post_subjects={"subject": [HOSTILE]},
        rejected_rows={"reason": [HOSTILE]},
        vocabulary={"tag": [HOSTILE, "long" * 60], "posts": [3, 2]},
        stophashtags={"tag": [HOSTILE], "score": [0.9], "is_stop": [True]},
        labels={
            "tag": [HOSTILE, "long" * 60, HOSTILE],
            "label": [HOSTILE] * 3,
            "origin": ["owner"] * 3,
            "kept": [True, False, False],
            "reason": ["visible", "rare", HOSTILE],
        },
        topics={
            "subject": [None, None, None, None, HOSTILE],
            "topic_id": [0, 0, 1, 1, 0],
            "word": ["sea", "sand", "sea", HOSTILE, "wave"],
            "weight": [0.7, 0.3, 0.6, 0.4, 1.0],
        },
        post_topics={"topic_id": [0, 1], "weight": [30.0, 10.0]},
    )
    return open_report()


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    return page.evaluate("document.documentElement.scrollWidth") == 360


def words(page):
    return page.locator("#words th").all_text_contents()


def test_clicking_a_topic_shows_its_words_and_a_hostile_tag_stays_text(page):
    assert set(words(page)) == {"sea", "sand"}
    page.get_by_role("radio").nth(1).click()
    assert page.text_content("#topic-name") == "Topic 1: 25.0% of the posts"
    assert HOSTILE in words(page)
    for place in ("#verdicts", "#label-cloud", "#topic-cloud", "#model", "#stophashtags", "#input"):
        assert HOSTILE in page.text_content(place)
    assert page.locator("img").count() == 0
    assert page.title() == "tagmill report"


def test_the_slider_trades_frequent_words_for_distinctive_ones(page):
    page.fill("#relevance", "1")
    assert words(page) == ["sea", "sand"]
    page.fill("#relevance", "0")
    assert words(page) == ["sand", "sea"]


def test_topics_and_models_can_be_chosen_by_keyboard(page):
    page.focus("#model")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowLeft")
    assert page.text_content("#topic-name").startswith("Topic 1")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("ArrowDown")
    assert words(page) == ["wave"]


def test_topics_are_ranked_by_their_share_and_the_largest_is_shown_first(fill, open_report):
    fill(
        topics={"topic_id": [0, 1, 2], "word": ["sea", "dog", "car"], "weight": [1.0] * 3},
        post_topics={"topic_id": [0, 1, 2], "weight": [30.0, 60.0, 10.0]},
    )
    page = open_report()
    ranked = [" ".join(row.split()) for row in page.locator("#ranking li").all_inner_texts()]
    assert ranked == ["60.0% dog Topic 1", "30.0% sea Topic 0", "10.0% car Topic 2"]
    assert words(page) == ["dog"]
    page.get_by_role("button", name="car").click()
    assert (words(page), page.get_by_role("radio", checked=True).text_content()[:7]) == (["car"], "Topic 2")


def test_the_share_dropped_is_stated_and_not_a_class_is_explained(fill, open_report):
    reasons = ["describes the photo", "not a class", "not a class", "bait", "implied"]
    origins, kept = ["owner"] * 4 + ["inferred"], [True, False, False, False, True]
    fill(
        labels={
            "tag": list("abcde"),
            "label": list("abcde"),
            "origin": origins,
            "kept": kept,
            "reason": reasons,
        }
    )
    stated = open_report().inner_text("#dropped")
    assert stated.startswith("75.0% were dropped: 3 of the 4 possible labels")
    assert '2 are "not a class": you named the classes' in stated


def test_long_tags_do_not_widen_the_page_on_a_phone(page):
    assert fits_a_phone(page)


def test_an_empty_lake_has_a_report(fill, open_report):
    page = open_report()
    assert set(page.locator(".figures dd").all_text_contents()) == {"0"}
    assert "no labels yet" in page.text_content("#verdicts")
