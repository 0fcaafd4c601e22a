from tagmill.report.page import render_report
from tests.web.test_report import HOSTILE, browser, fits_a_phone, open_report  # noqa: F401


def test_each_sites_measures_are_shown_under_its_name_as_text(lake, fill, open_report):  # noqa: F811
    assert 'id="popularity"' not in render_report(lake.connect())
    sites = {"site": [HOSTILE, None], "target": ["likes"] * 2}
    fill(
        popularity_targets=sites | {"least": [1_200, 3], "posts": [500, 100], "popular": [99, 20]},
        popularity_features=sites
        | {"kind": ["method", "feature"], "name": ["default", "tag_count"], "balanced_accuracy": [0.75, 0.4]}
        | {"low": [0.7, 0.3], "high": [0.8, 0.5]},
    )
    page = open_report()
    assert page.locator("#popularity h3").all_inner_texts() == [f"By likes on {HOSTILE}", "By likes"]
    assert "1,200 or more: 99 of 500 posts" in page.inner_text("#popularity")
    named, unnamed = page.locator("#popularity tbody").all()
    assert named.inner_text().split() == ["default", "75.0%"]
    assert unnamed.inner_text().split() == ["tag", "count", "40.0%"]
    bar, room = (named.locator(shape).bounding_box()["width"] for shape in ("rect", "svg"))
    assert abs(bar - room / 2) < 1  # half way from a guess to no mistake
    assert unnamed.locator("rect").get_attribute("width") == "0%"
    assert fits_a_phone(page)
