from math import log

import pyarrow.parquet as pq
import pytest

from tagmill.features.events import outside_text
from tagmill.features.events.nlp.pipeline import is_available
from tagmill.features.events.spec import EVENT_INDEX, EVENT_SOURCES, EVENT_TAGS, EVENT_TEXTS

pytestmark = pytest.mark.skipif(not is_available(), reason="needs Spark 3 and the [nlp] extra")

POSTS = """post_id,user_id,subject,text
1,ann,Sandy,Floods close the New York subway
2,bob,,The New York subway is shut #sandy
3,cy,Sandy,My zebrafish is safe
4,di,Irma,Palms bend in Miami
"""


@pytest.fixture
def file(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def tags(tagmill, *arguments):
    return [row["tag"] for row in tagmill("event-tags", *arguments, "--format", "json").rows]


def test_events_from_files_are_kept_apart_and_read_once(tagmill, lake, file, monkeypatch):
    messages = file(
        "m.txt", "Lava reaches Kona #kilauea\nRT @a: Lava reaches Kona #kilauea\nAsh falls on Kona"
    )
    assert tags(tagmill, "#Kilauea", "--messages", messages, "-k", 2) == ["kona", "lava"]
    messages.unlink()
    article = file("a.txt", "The ash closed the airport.")
    assert tags(tagmill, "kilauea", "--article", article, "--method", "tfidf-and-article") == ["ash"]

    read, real = [], outside_text.read_event
    monkeypatch.setattr(outside_text, "read_event", lambda *given: read.append(1) or real(*given))
    assert "airport" in tags(tagmill, "etna", "--article", article)
    assert "kona" in tags(tagmill, "kilauea") and len(read) == 1
    shown = [row["text"] for row in lake.load(EVENT_TEXTS).to_pylist() if row["event"] == "kilauea"]
    assert shown == ["Lava reaches Kona #kilauea", "Ash falls on Kona", "The ash closed the airport."]

    assert tagmill("event-tags", "kilauea", "--remove").status == 0
    for table in (EVENT_SOURCES, EVENT_TAGS, EVENT_INDEX, EVENT_TEXTS):
        assert set(lake.load(table)["event"].to_pylist()) == {"etna"}


def test_typed_tags_steer_both_commands_and_are_scored_against_the_events_photos(tagmill, file):
    photos = (
        "post_id,user_id,text\n1,ann,#etna #ash #airport #zzz\n2,ann,#etna #ash #airport #zzz\n3,bo,#etna #a"
    )
    assert tagmill("ingest", file("posts.csv", photos)).status == 0
    assert "nothing to score" in tagmill("evaluate", "event-tags").err
    messages = file("m.txt", "lava Catania\nlava in Catania\nlava\nash on the airport")
    given = ["etna", "ash", "--messages", messages, "--set", "outside.entity_texts=0"]
    assert tags(tagmill, *given) == ["airport", "lava", "catania"]
    assert tagmill("suggest", "lava", "--event", "#Etna", "--method", "tfidf", "--format", "json").rows == [
        {"tag": "catania", "score": pytest.approx(2 / 3 * log(4 / 2))}
    ]
    assert "no text for fuji" in tagmill("suggest", "--event", "fuji").err

    # One photo of Ann's is tested. By frequency, airport and ash follow lava and catania.
    rows = tagmill("evaluate", "event-tags", "--given", 0, "--format", "json").rows
    scores = {row["measure"]: (row["value"], row["photos"]) for row in rows if row["method"] == "frequency"}
    assert scores == {"P@5": (2 / 5, 1), "MRR": (1 / 3, 1)}


def test_forget_leaves_no_text_of_a_post_from_the_lake_or_from_a_file(tagmill, lake, file):
    assert tagmill("ingest", posts := file("posts.csv", POSTS)).status == 0
    found = tags(tagmill, "sandy")
    assert set(found[:2]) == {"newyork", "subway"} and "zebrafish" in found and "miami" not in found
    assert "zebrafish" in tags(tagmill, "storms", "--messages", posts, "-k", 20)

    assert tagmill("forget", "--user", "cy").status == 0
    assert "zebrafish" not in tags(tagmill, "again", "--messages", posts, "-k", 20)
    stored = "".join(str(pq.read_table(part).to_pylist()) for part in lake.root.glob("*/*.parquet"))
    assert "subway" in stored and "zebrafish" not in stored


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["sandy"], "has the subject or hashtag sandy"),
        (["#"], "Name the event"),
        (["sandy", "--messages", "gone.txt"], "gone.txt: no such file"),
        (["sandy", "--method", "best"], "choose from all, default"),
        (["sandy", "--remove"], "no event sandy"),
    ],
)
def test_a_mistake_is_named_and_stores_nothing(tagmill, lake, arguments, cause):
    refusal = tagmill("event-tags", *arguments)
    assert (refusal.status, cause in refusal.err, lake.exists(EVENT_SOURCES)) == (2, True, False)


def test_one_persons_own_hashtags_are_suggested(tagmill, file):
    posts = file("posts.csv", "post_id,user_id,text\n1,ann,Floods #sandy #rockaways\n2,ann,Dry at last\n")
    assert tagmill("ingest", posts).status == 0
    assert "rockaways" in tags(tagmill, "sandy", "--set", "outside.entity_texts=0")
