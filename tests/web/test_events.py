from tests.pictures import saved, scene
from tests.web.test_report import HOSTILE
from tests.web.test_report import browser as browser
from tests.web.test_report import open_report as open_report


def test_an_event_is_a_title_with_its_message_cloud_and_images(fill, open_report):
    default = {"event": [HOSTILE] * 2, "method": ["default"] * 2, "rank": [1, 2], "posts": [3, 1]}
    fill(
        events={
            "event": [HOSTILE, "quiet"],
            "posts": [9, 1],
            "owners": [2, 1],
            "images": [2, 0],
            "title": [HOSTILE, None],
        },
        posts={"post_id": ["1"]},
        event_posts=default
        | {
            "event": [HOSTILE, "quiet"],
            "rank": [1, 1],
            "post_id": ["1", "gone"],
            "text": [HOSTILE, "withdrawn"],
        },
        event_terms=default | {"term": ["flood", "\"'><b>"], "score": [2.0, 1.0]},
        sub_events={"event": [HOSTILE], "rank": [1], "posts": [3], "terms": [[HOSTILE]]},
        event_images=default | {"post_id": ["1", "1"], "page": [None, HOSTILE], "image": [None, "i"]},
        images={"post_id": ["1"], "thumbnail": [saved(scene(1, (40, 30)))]},
        page_images={"page": [HOSTILE], "image": ["i"], "thumbnail": [saved(scene(2, (50, 30)))]},
    )
    section = open_report().locator("#events")
    assert section.locator("h3").all_inner_texts() == [HOSTILE, "quiet"]
    assert section.locator(".headline").all_inner_texts() == [HOSTILE]
    assert section.locator("blockquote bdi").all_inner_texts() == [HOSTILE]
    assert section.locator("img").evaluate_all("all => all.map(img => img.naturalWidth)") == [40, 50]
    assert section.locator(".cloud text").all_text_contents() == ["flood", "\"'><b>"]
