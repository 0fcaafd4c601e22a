import itertools
import shutil
from contextlib import suppress
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from deltalake import DeltaTable

import tagmill as api
from tagmill.lake.history import as_of
from tagmill.lake.locks import lease
from tagmill.lake.publications import publications, publish, published
from tagmill.lake.store import Lake
from tagmill.lake.tables import HIDDEN_ROWS
from tagmill.pipeline.removal.withdrawal import restore, withdraw
from tagmill.settings import load_settings
from tagmill.spec.registry import TABLES
from tests.corpora import query, run
from tests.serving.lakes import fill

SUMMARIES = ("events", "event_terms", "event_images", "event_posts", "sub_events")


def test_a_private_post_takes_its_events_results_along_and_leaves_the_others(lake):
    tables = {name: [{"event": event} for event in ("storm", "sandy", "fire")] for name in SUMMARIES}
    tables["event_posts"].append({"event": "untagged", "post_id": "1"})
    for name in ("event_tags", "event_index", "event_texts"):
        tables[name] = [{"event": event} for event in ("storm", "sandy", "fire", "filed")]
    tables |= {
        "posts": [{"post_id": "1", "tags": ["sandy"]}, {"post_id": "2", "tags": ["fire"]}],
        "post_subjects": [{"post_id": "1", "subject": "#Storm"}],
        "event_sources": [
            *({"event": event, "kind": "lake"} for event in ("storm", "fire")),
            {"event": "sandy", "kind": "message"},  # from a file, and not this post
            {"event": "filed", "kind": "message", "post_id": "1"},
        ],
    }
    with lease(lake):
        for name, rows in tables.items():
            lake.replace(TABLES[name], pa.Table.from_pylist(rows, TABLES[name].arrow))
        publish(lake, [TABLES[name] for name in tables])

    withdraw(lake, ["1"])

    def left(name):
        return sorted(published(lake).load(TABLES[name])["event"].to_pylist())

    assert [left(name) for name in SUMMARIES] == [["fire"]] * 5
    assert left("event_tags") == left("event_index") == left("event_texts") == ["fire", "sandy"]
    assert left("event_sources") == ["fire", "sandy", "storm"]


def test_an_ingest_that_withdraws_a_post_takes_it_out_of_the_summaries(tagmill, lake, tmp_path):
    header, file = "post_id,subject,private,text\n", tmp_path / "posts.csv"
    file.write_text(header + "1,Storm,no,My zebrafish drowned\n2,Storm,no,Levee breaks\n3,Fire,no,Smoke\n")
    assert tagmill("ingest", file).status == tagmill("events", "--set", "events.entity_texts=0").status == 0

    def shown():
        return str([published(lake).load(TABLES[name]).to_pylist() for name in SUMMARIES])

    assert "zebrafish" in shown()
    file.write_text(header + "1,Storm,yes,My zebrafish drowned\n")
    assert tagmill("ingest", file).status == 0
    assert "zebrafish" not in shown() and "smoke" in shown()


NOON = datetime(2024, 8, 10, 12, tzinfo=UTC)
ENTERED = {
    "overrides": [{"post_id": post, "label": "dog", "kept": False} for post in "12"],
    "audit_sample": [{"post_id": post, "label": "dog", "weight": 1, "kept": False} for post in "12"],
    "added_tags": [{"post_id": post, "tag": "pup", "added_at": NOON} for post in "12"],
    "given_contexts": [{"post_id": post, "context": "day", "class": "weekend"} for post in "12"],
    "splits": [{"post_id": post, "split": "test"} for post in "12"],
    "ballots": [{"post_id": post, "voter_id": "v", "ticked": ["dog"], "trust": 0.1} for post in "12"],
    "votes": [{"post_id": post, "voter_id": "v", "tag": "dog", "trust": 0.1} for post in "12"],
    "event_sources": [{"event": "e", "kind": "message", "text": "hi", "post_id": post} for post in "12"],
    "tracks": [{"user_id": user, "recorded_at": NOON, "latitude": 51.1} for user in ("ann", "bo")],
}
TWO_POSTS = [
    {"post_id": "1", "user_id": "ann", "tags": ["okapi"]},
    {"post_id": "2", "user_id": "bo", "tags": []},
]
MOMENTS = [post | {"day": NOON.date(), "taken_at": NOON.replace(tzinfo=None)} for post in TWO_POSTS]


def contents(lake, names):
    return {name: sorted(lake.load(TABLES[name]).to_pylist(), key=str) for name in names}


def in_delta(lake, name):
    """As an analyst reads it."""
    return DeltaTable(lake.root / name).to_pyarrow_dataset().to_table().to_pylist()


def test_what_people_entered_is_hidden_and_returns_with_its_post(lake):
    fill(lake, posts=TWO_POSTS, moments=MOMENTS, **ENTERED)
    before = contents(lake, ENTERED)
    withdraw(lake, ["1"])
    restore(lake)
    left = {name: rows[1:] for name, rows in before.items()}
    assert contents(published(lake), ENTERED) == {name: in_delta(lake, name) for name in ENTERED} == left
    assert "hidden" not in str(query(published(lake), "SHOW TABLES"))

    fill(lake, posts=TWO_POSTS)
    for _ in range(2):
        restore(lake)
        assert contents(published(lake), ENTERED) == before
    assert lake.rows(HIDDEN_ROWS) == 0


def test_a_correction_survives_reading_the_same_file_without_private(tagmill, lake, tmp_path):
    (posts := tmp_path / "p.csv").write_text("id,tags,private\n1,dog,yes\n2,cat,no\n")
    (tmp_path / "fix.csv").write_text("post_id,label,kept\n1,dog,false\n")
    assert (
        tagmill("ingest", posts, "--private").status == tagmill("override", tmp_path / "fix.csv").status == 0
    )
    assert tagmill("vacuum", "--days", 0).status == 0
    assert "now private: 1" in tagmill("ingest", posts, "--set", "ingest.private=false").out
    assert in_delta(lake, "overrides") == []
    assert tagmill("ingest", posts, "--private").status == 0
    assert query(published(lake), "FROM overrides") == [("1", "dog", False)]


def test_an_unreadable_row_of_a_private_post_leaves_and_does_not_come_back(tagmill, lake, tmp_path):
    rows = "id,tags,image\np1,a,\np2,b,\np3,c,\np4,d,\np1,okapi,../x\np8,okapi,../x\np9,dog,../x\n"
    (tmp_path / "a.csv").write_text(rows)
    (tmp_path / "b.csv").write_text("post_id,private\np1,true\np8,true\n")
    assert tagmill("ingest", tmp_path / "a.csv").status == tagmill("ingest", tmp_path / "b.csv").status == 0
    assert query(published(lake), "SELECT text FROM rejected_rows") == [("p9,dog,../x",)]
    assert tagmill("ingest", tmp_path / "a.csv").status == 0
    assert query(lake, "SELECT text FROM rejected_rows WHERE row = 6") == [("",)]


def test_votes_that_come_while_a_post_is_withdrawn_are_hidden_and_merged_on_its_return(lake, tmp_path):
    fill(lake, posts=TWO_POSTS, ballots=ENTERED["ballots"], votes=ENTERED["votes"])
    withdraw(lake, ["1"])
    (tmp_path / "votes.csv").write_text("post_id,voter_id,tag\n1,w,cat\n1,v,sea\n")
    run(lake, "votes", votes__files=[str(tmp_path / "votes.csv")])
    assert query(lake, "SELECT post_id FROM votes UNION SELECT post_id FROM ballots") == [("2",)]
    fill(lake, posts=TWO_POSTS)
    restore(lake)
    votes = query(published(lake), "SELECT voter_id, tag FROM votes WHERE post_id = '1' ORDER BY ALL")
    assert votes == [("v", "dog"), ("v", "sea"), ("w", "cat")]


def test_a_post_leaves_every_table_that_names_it_and_only_its_files_are_written(lake):
    named = [name for name, table in TABLES.items() if "post_id" in table.names and not table.is_internal]
    fill(lake, **{name: [{"post_id": "3"}] for name in named})
    untouched = {name: lake.files(TABLES[name]) for name in named}
    for name in named:
        lake.append(
            TABLES[name], pa.Table.from_pylist([{"post_id": post} for post in "12"], TABLES[name].arrow)
        )
    publish(lake, TABLES.values())
    withdraw(lake, ["1"])
    for name in named:
        assert sorted(row["post_id"] for row in in_delta(lake, name)) == ["2", "3"], name
        assert published(lake).version(TABLES[name]) == lake.version(TABLES[name]), name
        assert set(untouched[name]) < set(lake.files(TABLES[name])), name


@pytest.mark.parametrize("in_spark", [False, True])
def test_nothing_else_names_the_post_its_photo_its_link_or_its_last_tag(in_spark, lake, monkeypatch):
    monkeypatch.setattr("tagmill.pipeline.removal.files.needs_spark", lambda rows: in_spark and rows > 0)
    (photo := lake.root / (name := f"_photos/aa/{'a' * 64}.jpg")).parent.mkdir(parents=True)
    (lake.root / "_tagmill").mkdir()
    photo.touch()
    posts = [
        TWO_POSTS[0] | {"image": "http://a/1", "text": "see http://a/page"},
        TWO_POSTS[1],
        {"post_id": "3"},
    ]
    fill(
        lake,
        posts=posts,
        downloads=[{"url": "http://a/1", "file": name}, {"url": "http://a/2"}],
        pages=[{"page": "http://a/page"}],
        images=[{"post_id": post, "duplicate_group": "1"} for post in "123"],
        dataset=[{"post_id": "2", "copy_of": "1"}, {"post_id": "3", "copy_of": "2"}],
        model_confusion=[{"examples": ["2", "1"]}],
        user_hits=[{"user_id": "ann"}, {"user_id": "bo"}],
        vocabulary=[{"tag": "okapi", "labels": ["okapi", "dog"]}, {"tag": "dog", "labels": ["dog"]}],
        cooccurrence=[{"tag": "dog", "other": "okapi"}],
        topics=[{"word": "okapi"}, {"word": "dog"}],
        rejected_rows=[{"file": "a.csv", "text": "1,okapi,,"}, {"file": "day-1.csv", "text": "9,dog,,"}],
    )
    withdraw(lake, ["1"])
    shown = published(lake)
    assert (query(shown, "SELECT url FROM downloads"), photo.exists()) == ([("http://a/2",)], False)
    assert query(shown, "SELECT duplicate_group FROM images") == [("2",), ("2",)]
    assert query(shown, "SELECT copy_of FROM dataset ORDER BY post_id") == [(None,), ("2",)]
    assert query(shown, "SELECT examples FROM model_confusion") == [(["2"],)]
    assert query(shown, "SELECT user_id FROM user_hits") == [("bo",)]
    assert query(shown, "SELECT word FROM topics UNION ALL SELECT tag FROM vocabulary") == [("dog",)] * 2
    assert query(shown, "SELECT text FROM rejected_rows") == [("9,dog,,",)]
    assert query(shown, "FROM cooccurrence") == query(shown, "FROM pages") == []


def test_readers_lose_the_post_at_once_and_gain_nothing_unpublished(lake, tagmill, spark):
    def rows(*posts):
        return {"posts": [TWO_POSTS[0], *({"post_id": post} for post in posts)]} | {
            "labels": [{"post_id": post} for post in ("1", *posts)],
            "vocabulary": [{"tag": tag} for tag in ("okapi", *posts)],
        }

    fill(lake, **rows("2"))
    first = publications(lake)[-1].time
    for name, unpublished in (rows("2", "3") | {"dataset": [{"post_id": "1"}, {"post_id": "3"}]}).items():
        lake.replace(TABLES[name], pa.Table.from_pylist(unpublished, TABLES[name].arrow))
    withdraw(lake, ["1"])

    for name in ("posts", "labels"):
        assert [row["post_id"] for row in in_delta(lake, name)] == ["2", "3"]
        for shown in (published(lake), as_of(lake, first)):
            assert query(shown, f"SELECT post_id FROM {name}") == [("2",)]
            assert shown.load(TABLES[name], ["post_id"]).to_pylist() == [{"post_id": "2"}]
    assert len(published(lake).load(TABLES["labels"], ["tag"])) == 1
    assert published(lake).scan(TABLES["labels"], ["tag"]).map(len).sum() == 1
    assert [row.post_id for row in api.open_lake(lake.root).spark("labels", spark).collect()] == ["2"]
    assert query(published(lake), "SELECT tag FROM vocabulary") == [("2",)]
    assert query(published(lake), "FROM dataset") == []
    since = tagmill(
        "sql", "SELECT post_id FROM before.posts", "--since", first.isoformat(), "--format", "json"
    )
    assert since.rows == [{"post_id": "2"}]


@pytest.mark.parametrize("step", [5, pytest.param(1, marks=pytest.mark.stress)])
def test_a_withdrawal_that_is_killed_at_any_commit_is_finished_by_the_next(step, lake, tmp_path, monkeypatch):
    entered = {name: ENTERED[name] for name in ("overrides", "tracks")}
    results = {"moments": MOMENTS, "vocabulary": [{"tag": "okapi"}], "event_terms": [{"event": "storm"}]}
    fill(lake, posts=TWO_POSTS, post_subjects=[{"post_id": "1", "subject": "storm"}], **entered, **results)
    before, swap = contents(lake, entered), Lake.swap
    for commits in itertools.count(step - 1, step):
        copy = Lake(shutil.copytree(lake.root, tmp_path / str(commits)), load_settings().spark)
        made = itertools.count()

        def dying(*arguments, commits=commits, made=made, **options):
            if next(made) == commits:
                raise KeyboardInterrupt
            swap(*arguments, **options)

        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(Lake, "swap", dying)
            withdraw(copy, ["1"])
            break
        withdraw(copy, ["1"])
        for view in (copy, published(copy)):
            left = contents(view, [*entered, *results, "posts", "post_subjects"])
            assert [len(rows) for rows in left.values()] == [1, 1, 1, 0, 0, 1, 0], commits
        for table in map(TABLES.get, left):
            assert published(copy).version(table) == copy.version(table), (commits, table.name)
        fill(copy, posts=TWO_POSTS)
        restore(copy)
        assert contents(copy, entered) == before, commits
    assert commits > 8


def test_after_the_ingest_nothing_shows_the_post_and_a_run_gives_clean_tables(tagmill, lake, tmp_path, spark):
    header = "post_id,user_id,subject,tags,private\n"
    others = "".join(f"p{n},owner{n % 7},s{n % 2},#dog #puppy #cat{n % 3},no\n" for n in range(40))
    (tmp_path / "a.csv").write_text(f"{header}p-secret,zelda,s0,#okapi #dog,no\n{others}")
    (tmp_path / "b.csv").write_text(f"{header}p-secret,zelda,s0,#okapi #dog,yes\n")
    assert tagmill("run", tmp_path / "a.csv", "--set", "cooccurrence.min_posts=1").status == 0
    assert "p-secret" in tagmill("search", "okapi").out
    assert tagmill("ingest", tmp_path / "b.csv", "--no-publish").status == 0

    shown = [name for name, table in TABLES.items() if not table.is_internal]
    page = (lake.root / "report.html").read_text()
    for text in (page, str(contents(lake, shown)), str(contents(published(lake), shown))):
        assert "puppy" in text and not any(secret in text for secret in ("p-secret", "zelda", "okapi"))
    assert tagmill("explain", "--post", "p-secret").status == tagmill("explain", "okapi").status == 2
    assert tagmill("evaluate", "topics").status == 0
    assert "p-secret" not in tagmill("search", "dog", "-k", 100).out

    (tmp_path / "c.csv").write_text(header + others)
    clean = Lake(tmp_path / "clean", load_settings().spark)
    assert tagmill("run").status == 0
    assert (
        tagmill("run", tmp_path / "c.csv", "--set", "cooccurrence.min_posts=1", "--lake", clean.root).status
        == 0
    )
    compared = [
        "posts",
        "post_subjects",
        "vocabulary",
        "post_tag_ids",
        "cooccurrence",
        "stophashtags",
        "labels",
    ]
    assert contents(published(lake), compared) == contents(clean, compared)
