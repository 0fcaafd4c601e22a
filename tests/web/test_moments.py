from datetime import date

import pyarrow as pa
import pytest
from msgspec.structs import replace

from tagmill.features.moments.page import render_moments
from tagmill.features.moments.spec import MOMENTS, PAGE, TRACKS
from tests.moment_days import at, north_at, summarised, walk
from tests.pictures import saved, scene
from tests.web.test_report import HOSTILE
from tests.web.test_report import browser as browser


@pytest.fixture
def open_page(browser, lake, config):
    """On a phone. A test fails if the page complains or asks for anything but itself."""
    page, file = browser.new_page(offline=True, viewport={"width": 360, "height": 700}), lake.root / PAGE
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))

    def write_and_open():
        file.write_text(render_moments(lake.connect(), config.moments), "utf-8")
        page.goto(file.as_uri())
        return page

    yield write_and_open
    page.close()
    assert (requests, complaints) == ([file.as_uri()], [])


@pytest.fixture
def page(fill, open_page):
    """A day across the antimeridian and midnight, and an undated one that is all blurred."""
    posts = [HOSTILE, "b" * 200, "c", "d", "e"]
    fill(
        moments={
            "user_id": [HOSTILE] * 4 + [None],
            "folder": [None] * 4 + ["/home/someone/<b>trip"],
            "day": [date(2024, 8, 10)] * 4 + [None],
            "post_id": posts,
            "rank": [2, 1, 3, None, None],
            "cluster": [1, 2, 2, None, None],
            "reason": [None, None, None, "repeated", "blurred"],
            "taken_at": [at(23), at(25), at(25), at(24), None],
            "latitude": [-17.0, -17.0, -17.0, None, None],
            "longitude": [179.99, -179.99, -179.99, None, None],
            "placed_by": ["photo"] * 3 + [None] * 2,
        },
        images={"post_id": posts, "thumbnail": [saved(scene(1, (40 + n, 30))) for n in range(5)]},
    )
    return open_page()


def test_the_page_shows_key_photos_on_a_timeline_and_a_route_with_text_as_text(page):
    assert page.locator("h2").all_inner_texts() == [f"Sat 10 Aug 2024 {HOSTILE}", "No date <b>trip"]
    assert "someone" not in page.content()
    assert page.locator(".key-photos img").evaluate_all("all => all.map(img => img.naturalWidth)") == [
        41,
        40,
        42,
    ]
    assert page.locator(".key-photos bdi").nth(1).inner_text() == HOSTILE
    assert page.locator(".timeline .label").all_text_contents()[:3] == ["23:00", "23:30", "00:00"]
    assert page.locator(".route .label").text_content() == "500 m"
    for chart in ("timeline", "route"):
        first, second, third = (
            page.locator(f".{chart} [href='#photo-1-{rank}']").bounding_box() for rank in (1, 2, 3)
        )
        assert second["x"] < first["x"]  # earlier, and to the west
        assert max(abs(first[axis] - third[axis]) for axis in "xy") > 0.7 * first["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert "All were dropped" in page.locator("#day-2").inner_text()


def test_the_keyboard_leads_from_a_pin_to_its_photo_and_opens_the_dropped(page):
    for key in ("Tab", "Enter", *["Tab"] * 4, "Enter"):  # to the first day, past its places, to a pin
        page.keyboard.press(key)
    assert page.locator("li:target").get_attribute("id") == "photo-1-2"
    for key in ("Tab",) * 6 + ("Enter",):
        page.keyboard.press(key)
    assert page.locator("#day-1 .dropped img").is_visible()


def test_days_with_a_track_name_their_places_and_the_photos_that_have_none(lake, fill, open_page):
    """A walk in Rome that one photo misses, a day in Arezzo, one at sea, and one without a place."""
    hours = {"morning": 12, "noon": 13, "late": 20, "arezzo": 36, "sea": 60, "nowhere": 84}
    photos = {post: {"taken_at": at(hour), "user_id": "ann"} for post, hour in hours.items()}
    photos["arezzo"] |= {"latitude": 43.467448, "longitude": 11.885127}
    photos["sea"] |= {"latitude": -45.0, "longitude": -130.0}
    track = walk(9, 12, user_id="ann", folder=None)
    rows = summarised(photos, track, utc_offset="+02:00")
    lake.replace(MOMENTS, pa.Table.from_pylist(list(rows.values()), MOMENTS.arrow))
    lake.replace(TRACKS, pa.Table.from_pylist(track, TRACKS.arrow))
    page = open_page()

    def place(post):
        return page.locator(".key-photos li", has=page.get_by_text(post, exact=True)).locator(".place")

    assert page.locator("nav a").count() == 4
    assert page.locator(".cities").all_inner_texts() == ["Near Rome (Italy)", "Near Arezzo (Italy)"]
    assert "Along the track" in page.inner_text("#day-1")
    assert "From photo to photo" in page.inner_text("#day-2")
    assert f"near Rome\n{north_at(10):.5f}, 12.50000 (from the track)" in place("morning").inner_text()
    assert place("arezzo").inner_text().split() == ["Arezzo", "43.46745,", "11.88513"]
    link = place("arezzo").get_by_role("link").get_attribute("href")
    assert link.startswith("https://www.openstreetmap.org/?mlat=43.46745&mlon=11.88513#")
    assert place("sea").inner_text().startswith("Far from any town")
    assert place("late").inner_text() == "No place"
    assert page.inner_text("#day-1 .unplaced") == "1 photo has no place: late."
    assert page.inner_text("#day-4 .unplaced").startswith("No photo has a place.")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_large_lake_shows_its_largest_days_and_a_bounded_number_of_marks(fill, lake, config):
    times = [at(9 + n / 500) for n in range(5000)] + [at(40)]
    rows = {"post_id": map(str, range(5001)), "taken_at": times, "day": [time.date() for time in times]}
    fill(
        moments={name: list(values) for name, values in rows.items()}
        | {"user_id": ["ann"] * 5001, "rank": [*range(1, 5001), 1], "cluster": [1] * 5001}
    )
    page = render_moments(lake.connect(), replace(config.moments, page_days=1))
    assert (page.count("<section"), page.count("<li "), "5,000 photos" in page) == (1, 5, True)
    assert 300 < page.count("<line") < 420
