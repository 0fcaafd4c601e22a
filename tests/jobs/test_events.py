import csv

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import ImageOps

from tagmill.features.events.membership import find_posts, named_events, with_earlier_names
from tagmill.features.events.nlp.pipeline import is_available
from tagmill.features.events.spec import (
    EVENT_IMAGES,
    EVENT_POSTS,
    EVENT_TERMS,
    EVENTS,
    PAGE_IMAGES,
    PAGES,
    SUB_EVENTS,
)
from tagmill.features.images.spec import IMAGES
from tagmill.jobs import events
from tagmill.lake.format1 import OLD_SETTINGS
from tagmill.lake.migration import migrate
from tagmill.lake.tables import POST_SUBJECTS, POSTS
from tagmill.settings import load_settings
from tagmill.vision.siglip import has_vision
from tests.fetching.sites import sites as sites
from tests.pictures import saved, scene
from tests.serving.lakes import fill

needs_vision = pytest.mark.skipif(not has_vision(), reason="needs the [vision] extra")
QUICKLY = ("--set", "images.model=", "--set", "events.entity_texts=0")
LOCAL = (
    "--set",
    'fetch.allow=["127.0.0.1/32"]',
    "--set",
    "fetch.host_rate=1000",
    "--set",
    "copies.neighbours=0",
)
RESULTS = (EVENTS, EVENT_IMAGES, EVENT_TERMS, EVENT_POSTS, SUB_EVENTS)


@pytest.fixture
def ingest(tagmill, tmp_path):
    def run(*posts):
        """Each post is its id, subject, text and, if it has one, its photo's bytes."""
        with (tmp_path / "posts.csv").open("w", newline="") as file:
            rows = csv.writer(file)
            rows.writerow(["post_id", "subject", "text", "image"])
            for post, subject, text, *photo in posts:
                rows.writerow([post, subject, text, f"{post}.jpg" if photo else ""])
                (tmp_path / f"{post}.jpg").write_bytes(b"".join(photo))
        assert tagmill("ingest", tmp_path / "posts.csv").status == 0

    return run


def ask(lake, query):
    return lake.connect().sql(query).fetchall()


def test_text_alone_gives_terms_posts_and_sub_events(tagmill, ingest, lake):
    texts = ["Floods close the New York subway #Sandy"] * 2 + [
        "Floods close the subway in New York #sandy",
        "Hi",
    ]
    ingest(*((number, "Storm", text) for number, text in enumerate(texts)), (9, "Fire", "Smoke over Sydney"))
    printed = tagmill("events")
    assert "Events: 2, of which 0 have images" in printed.out
    terms = ask(lake, "SELECT term FROM event_terms WHERE event = 'storm' AND method = 'default'")
    assert (("newyork",) if is_available() else ("york",)) in terms
    assert ask(lake, "SELECT event, posts, text FROM sub_events") == [("storm", 3, texts[0])]
    assert "Nothing has changed" in tagmill("events").out

    def others():
        return [ask(lake, f"FROM {table.name} WHERE event <> 'sandy' ORDER BY ALL") for table in RESULTS]

    before, sizes = others(), "SELECT event, posts FROM events ORDER BY event"
    assert tagmill("events", "#Sandy", *QUICKLY).status == 0
    assert ask(lake, sizes) == [("fire", 1), ("sandy", 3), ("storm", 4)] and others() == before
    assert tagmill("events", *QUICKLY).status == 0
    assert ask(lake, sizes) == [("fire", 1), ("sandy", 3), ("storm", 4)]
    assert "subject or hashtag irma" in tagmill("events", "irma").err
    assert tagmill("forget", "--post", 0, "--post", 1, "--post", 2).status == 0
    assert ask(lake, sizes) == [("fire", 1), ("storm", 1)]
    assert not any(
        word in str(lake.load(table).to_pylist()) for table in RESULTS for word in ("sandy", "subway")
    )


def test_a_message_under_every_event_is_not_the_top_one(lake):
    said = [(event, f"Win a trip #{event}") for event in "abc" for _ in range(9)]
    said += [
        (event, f"{word} closed #{event}")
        for event, word in zip("abc", ["Zoo", "Dam", "Bridge"], strict=True)
    ]
    posts = [{"post_id": str(n), "subject": event, "text": text} for n, (event, text) in enumerate(said)]
    for table in (POSTS, POST_SUBJECTS):
        lake.replace(table, pa.Table.from_pylist(posts, table.arrow))
    events.run(lake, load_settings(None, {"events.entity_texts": 0}))
    top = ask(lake, "SELECT text FROM event_posts WHERE event = 'a' AND rank = 1 ORDER BY method")
    assert top == [("Zoo closed #a",), ("Win a trip #a",)]
    assert ask(lake, "SELECT title FROM events WHERE event = 'a'") == [("Zoo closed #a",)]


def test_the_same_posts_give_the_same_tables_however_they_are_cut(lake, request):
    posts = [
        {
            "post_id": f"p{n}",
            "user_id": f"u{n % 17}",
            "subject": f"e{n % 3}",
            "tags": [f"t{n % 5}", f"s{n % 7}"],
        }
        | {"text": f"word{n % 4} thing{n % 6}", "duplicate_group": f"p{n % 40 if n % 2 else n % 12}"}
        | {"width": 300, "height": 100 + n, "sharpness": n % 3, "embedding": [0.6, 0.8 * (n % 3 - 1)]}
        for n in range(120)
    ]
    config = load_settings(None, {"events.entity_texts": 0, "events.most_posts": 30})

    def summaries(files):
        for table in (POSTS, POST_SUBJECTS, IMAGES):
            lake.replace(table, table.arrow.empty_table())
            for part in range(files):
                lake.append(table, pa.Table.from_pylist(posts[part::files][::-1], table.arrow))
        events.run(lake, config)
        return [sorted(map(str, lake.load(table).to_pylist())) for table in RESULTS]

    whole = summaries(1)
    request.getfixturevalue("many_tasks")
    assert all(whole) and summaries(3) == whole


@needs_vision
def test_saved_pages_join_the_posts_photos_and_go_with_their_posts(tagmill, ingest, lake, tmp_path):
    own, spam, linked = scene(1, (640, 480)), saved(scene(2)), saved(scene(3))
    (pages := tmp_path / "pages/a.example").mkdir(parents=True)
    (pages / "story.html").write_text('<img src="copy.jpg"><img src="new.jpg"><img src="logo.jpg">')
    (pages / "copy.jpg").write_bytes(saved(ImageOps.scale(own, 0.6)))
    (pages / "new.jpg").write_bytes(linked)
    ingest(
        ("own", "a", "#x", saved(own)),
        ("icon", "a", "#x", saved(scene(4, (90, 90)))),
        ("link", "a", "see https://a.example/story"),
        *((f"spam{number}", subject, "#x", spam) for number, subject in enumerate("aaab")),
    )
    printed = tagmill("events", "--pages", pages.parent, *QUICKLY)
    assert "Their images: 2 taken, 1 logo" in printed.out
    shown = (
        "SELECT coalesce(image, post_id) FROM event_images WHERE event = 'a' AND method = '{}' ORDER BY rank"
    )
    for method in ("default", "p-both"):
        first, *others = (image for (image,) in ask(lake, shown.format(method)))
        assert first in ("own", "https://a.example/copy.jpg") and len(others) == 2
    assert ask(lake, shown.format("default"))[1] == ("https://a.example/new.jpg",)

    pages.parent.rename(tmp_path / "moved")
    assert tagmill("forget", "--post", "link").status == 0
    stored = "".join(str(pq.read_table(part).to_pylist()) for part in lake.root.glob("*/*.parquet"))
    assert "a.example" not in stored and ask(lake, shown.format("default"))[0] == ("own",)


@needs_vision
def test_pages_are_fetched_only_on_request_and_once(tagmill, ingest, lake, sites):
    site = sites()
    page = site.serve(
        "/story", (200, {"Content-Type": "text/html"}, b'<img src="p.jpg"><img src="logo.png">')
    )
    short = site.serve("/s", (302, {"Location": page}))
    site.serve("/p.jpg", saved(scene(1)))
    ingest(("1", "a", short), ("2", "a", f"{site.url}/gone"))
    assert tagmill("events", *QUICKLY, *LOCAL).status == 0 and not site.asked

    assert tagmill("events", "--fetch", *QUICKLY).status == 0 and not site.asked
    assert set(lake.load(PAGES)["status"].to_pylist()) == {"not a public address"}
    for _ in range(2):
        assert tagmill("events", "--fetch", *QUICKLY, *LOCAL).status == 0
    assert sorted(site.asked) == ["/gone", "/p.jpg", "/s", "/story"] and lake.rows(PAGE_IMAGES) == 2
    taken = "SELECT post_id, page, image FROM event_images WHERE method = 's-pages'"
    assert ask(lake, taken) == [("1", short, f"{site.url}/p.jpg")]


def test_mistakes_are_named(tagmill, ingest):
    assert "There are no posts" in tagmill("events").err
    ingest(("1", "", "#sandy"))
    assert "have no subjects" in tagmill("events").err
    assert "no such folder" in tagmill("events", "sandy", "--pages", "nowhere").err


def test_a_named_hashtag_stays_until_it_is_removed(tagmill, ingest, lake):
    ingest(("1", "", "Floods #sandy"), ("2", "", "Wind #irma"), ("3", "", "Rain #irma"))
    sizes = "SELECT event, posts FROM events ORDER BY event"
    for event in ("sandy", "irma"):
        assert tagmill("events", event, *QUICKLY).status == 0
    assert tagmill("forget", "--post", 3).status == 0
    assert ask(lake, sizes) == [("irma", 1), ("sandy", 1)]
    assert "no event maria" in tagmill("events", "irma", "maria", "--remove").err
    assert tagmill("events", "irma", "--remove").status == 0
    assert {event for table in RESULTS for event in lake.load(table)["event"].to_pylist()} == {"sandy"}


def test_a_tag_that_a_person_added_puts_its_post_on_the_event(tagmill, ingest, lake):
    ingest(("1", "", "Floods #sandy"), ("2", "", "Wind #storm"), ("3", "", "Rain"))
    assert tagmill("events", "sandy", *QUICKLY).status == 0
    fill(lake, added_tags=[{"post_id": post, "tag": "sandy"} for post in "123"])
    assert tagmill("events", "sandy", *QUICKLY).status == 0
    assert ask(lake, "SELECT event, posts FROM events") == [("sandy", 3)]
    found = {post["post_id"]: post["tags"] for post in find_posts(lake.connect(), "sandy", 10)}
    assert found == {"1": ["sandy"], "2": ["storm", "sandy"], "3": ["sandy"]}


def test_the_events_that_an_older_lake_remembered_stay_named(lake):
    (file := lake.root / OLD_SETTINGS).parent.mkdir(parents=True)
    file.write_text('{"events.names": ["#Sandy"]}')
    migrate(lake)
    assert named_events(with_earlier_names(lake, load_settings().events)) == ["sandy"]
