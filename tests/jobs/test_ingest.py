import gzip
import itertools
import os
from datetime import datetime
from hashlib import sha256

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tagmill.errors import InputError
from tagmill.features.events.spec import EVENTS
from tagmill.features.ingest import plan
from tagmill.features.ingest.spec import REJECTED_ROWS
from tagmill.features.ingest.upsert.merge import merge
from tagmill.features.ingest.versions import POST, STORED, VERSIONS
from tagmill.features.labels.spec import ADDED_TAGS, OVERRIDES
from tagmill.features.recommender.spec import GIVEN_CONTEXTS
from tagmill.jobs import ingest as job
from tagmill.lake.locks import lease
from tagmill.lake.publications import publish, published
from tagmill.lake.store import Lake
from tagmill.lake.tables import FORGOTTEN, POST_SUBJECTS, POSTS
from tagmill.readers import streams
from tagmill.spark import threads

TABLES = (POSTS, POST_SUBJECTS, REJECTED_ROWS)


@pytest.fixture
def ingest(lake, config, tmp_path):
    """Ingest paths, or texts as CSV files, each written a day after the last."""
    days = itertools.count(1)

    def run(*inputs, into=lake, **options):
        files = []
        for given_ in inputs:
            if isinstance(given_, str):
                day = next(days)
                (path := tmp_path / f"day{day}.csv").write_text(given_)
                os.utime(path, (day * 86_400,) * 2)
            files.append(str(path if isinstance(given_, str) else given_))
        with lease(into, TABLES):
            return job.run(into, replace(config, ingest=replace(config.ingest, files=files, **options)))

    return run


@pytest.fixture(params=["here", "on Spark"])
def anywhere(request, monkeypatch):
    if request.param == "on Spark":
        request.getfixturevalue("spark")
        monkeypatch.setattr(threads, "DRIVER_BYTES", -1)
        monkeypatch.setattr(threads, "ROWS_A_PARTITION", 3)


def rows(lake, table=POSTS, *columns):
    return sorted((tuple(row.values()) for row in lake.load(table, columns).to_pylist()), key=repr)


def versions(lake):
    return [lake.version(table) for table in TABLES]


def counts(details):
    return {name: count for name, count in details.items() if count}


def test_versions_have_the_columns_of_the_table():
    assert POST.names == POSTS.names


def test_no_posts_make_three_empty_tables(ingest, lake):
    assert ingest("id,tags\n") == {"added": 0, "updated": 0, "unchanged": 0, "rejected": 0, "left_out": 0}
    assert all(lake.exists(table) and not lake.rows(table) for table in TABLES)


def test_daily_use(ingest, lake, tmp_path, anywhere):
    first = "id,subject,likes,tags\n1,sea,5,a\n1,dog,5,a\n2,,5,b\n3,,c\n,,,d\n,,,d\n"
    assert counts(ingest(first)) == {"added": 4, "rejected": 1, "repeated": 1}
    assert rows(lake, POST_SUBJECTS) == [("1", "dog"), ("1", "sea")]
    assert rows(lake, REJECTED_ROWS) == [
        (f"{tmp_path}/day1.csv", 5, "3 cells where the header has 4", "3,,c")
    ]

    before = versions(lake)
    assert counts(ingest(tmp_path / "day1.csv")) == {"unchanged": 4, "rejected": 1, "repeated": 1}
    assert versions(lake) == before

    assert counts(ingest("id,subject,tags\n1,cat,a e\n2,,b\n4,,f\n")) == {
        "added": 1,
        "updated": 1,
        "unchanged": 1,
    }
    posts = rows(lake, POSTS, "post_id", "subject", "likes", "tags")
    assert [post for post in posts if len(post[0]) == 1] == [
        ("1", "cat", 5, ["a", "e"]),
        ("2", None, 5, ["b"]),
        ("4", None, None, ["f"]),
    ]
    assert len(posts) == 5
    assert rows(lake, POST_SUBJECTS) == [("1", "cat"), ("1", "dog"), ("1", "sea")]


def test_a_table_with_a_row_for_each_tag(ingest, lake, tmp_path):
    text = "id,subject,tag\n1,sea,New York\n2,,b\n1,dog,taxi\n1,dog,Taxi\n3,,\n"
    with pytest.raises(InputError, match="if there is a row for each tag, --column tag=label"):
        ingest(text.replace("tag", "label"))
    assert counts(ingest(text))["added"] == 3
    assert rows(lake, POSTS, "post_id", "subject", "tags", "typed_tags") == [
        ("1", "dog", ["new york", "taxi"], ["New York"]),
        ("2", None, ["b"], []),
        ("3", None, [], []),
    ]
    assert counts(ingest("id,tag\n2,c\n2,d\n", columns={"tag": "tag"})) == {"updated": 1}
    assert ("2", ["c", "d"]) in rows(lake, POSTS, "post_id", "tags")


def test_only_files_with_an_updated_post_are_rewritten(ingest, lake):
    ingest("id,tags\n1,a\n")
    [first] = lake.files(POSTS)
    ingest("id,tags\n1,a\n2,b\n3,c\n")
    ingest("id,tags\n1,a\n2,new\n")
    assert first in lake.files(POSTS)
    assert rows(lake, POSTS, "post_id", "tags") == [("1", ["a"]), ("2", ["new"]), ("3", ["c"])]


@pytest.mark.parametrize(
    ("column", "older", "newer"), [("views", 3, 9), ("updated_at", "2020-01-01", "2020-01-02")]
)
def test_data_that_shows_itself_older_loses_however_late_it_comes(ingest, lake, column, older, newer):
    ingest(f"id,{column},tags\n1,{newer},new\n")
    assert counts(ingest(f"id,{column},tags\n1,{older},old\n")) == {"unchanged": 1, "outdated": 1}
    assert rows(lake, POSTS, "tags") == [(["new"],)]


def test_an_older_file_adds_posts_and_fills_gaps_but_reverts_nothing(ingest, lake, tmp_path):
    (backfill := tmp_path / "backfill.csv").write_text("id,user,tags\n1,ann,old\n2,bo,b\n")
    os.utime(backfill, (1, 1))
    ingest("id,tags\n1,new\n")
    ingest(backfill)
    assert rows(lake, POSTS, "post_id", "user_id", "tags") == [("1", "ann", ["new"]), ("2", "bo", ["b"])]


def test_overlapping_parts_in_any_order_end_as_the_whole(ingest, lake, config, tmp_path):
    lines = ["1,sea,1,old", ",sea,2,a", "2,dog,3,b", "1,dog,9,new", ",dog,4,c", "2,sea,3,b"]

    def part(start, end):
        return "\n".join(["id,subject,views,tags", *lines[start:end]])

    ingest(part(0, 6))
    for number, order in enumerate(itertools.permutations([(0, 3), (1, 5), (4, 6)])):
        other = Lake(tmp_path / f"lake{number}", config.spark)
        for bounds in order:
            ingest(part(*bounds), into=other)
        assert [rows(other, table) for table in TABLES] == [rows(lake, table) for table in TABLES]


@given(
    st.lists(
        st.tuples(st.sampled_from("ab"), st.integers(0, 3), st.sampled_from([None, "x", "y"])), min_size=1
    )
)
def test_merging_one_version_at_a_time_equals_merging_all(seen):
    def version(post, task):
        arrival = {"made_id": False, "one_tag": False, "file": 0, "modified": 0.0, "task": task, "row": 0}
        return post | arrival

    posts = [
        {"post_id": id_, "likes": likes, "tags": [f"t{likes}"], "typed_tags": [], "subject": subject}
        for id_, likes, subject in seen
    ]
    stored = []
    for post in posts:
        table = pa.Table.from_pylist([*(version(old, STORED) for old in stored), version(post, 0)], VERSIONS)
        stored = merge(table).posts.to_pylist()
    at_once = merge(pa.Table.from_pylist([version(post, 0) for post in posts], VERSIONS)).posts.to_pylist()
    assert sorted(stored, key=repr) == sorted(at_once, key=repr)
    for post in at_once:
        assert post["tags"] == [f"t{max(likes for id_, likes, _ in seen if id_ == post['post_id'])}"]


def test_the_same_id_from_another_site_is_refused_unless_prefixed(ingest, lake):
    ingest("id,user,tags\n1,7,a\n", source="flickr")
    before, other = versions(lake), "id,user,likes,tags\n1,7,,b\n2,7,,c\n3,7,d\n"
    with pytest.raises(InputError, match=r"Post 1 comes from flickr and from x, .* --id-prefix"):
        ingest(other, source="x")
    assert versions(lake) == before
    ingest(other, source="x", id_prefix="x:")
    assert rows(lake, POSTS, "post_id", "user_id", "source") == [
        ("1", "7", "flickr"),
        ("x:1", "x:7", "x"),
        ("x:2", "x:7", "x"),
    ]


def test_with_no_site_stated_another_owner_shows_another_post(ingest):
    ingest("id,user,tags\n1,ann,a\n")
    with pytest.raises(InputError, match="Post 1 belongs to owner ann and to owner bo"):
        ingest("id,user,tags\n1,bo,b\n")


def test_a_refusal_leaves_nothing_behind(ingest, lake, tmp_path):
    with pytest.raises(InputError, match="--date-order"):
        ingest("id,tags\n1,a\n", "id,date,tags\n2,03/04/2020,b\n")
    (folder := tmp_path / "votes").mkdir()
    (folder / "votes.csv").write_text("id,kw\n1,a\n")
    with pytest.raises(InputError, match=r"votes.csv: no column holds tags"):
        ingest(folder)
    assert [path.name for path in lake.root.iterdir()] == ["_tagmill"]


def test_the_forgotten_stay_out_of_every_table(ingest, lake):
    forgotten = [
        {"kind": kind, "digest": sha256(id_).hexdigest()} for kind, id_ in (("user", b"ann"), ("post", b"2"))
    ]
    lake.replace(FORGOTTEN, pa.Table.from_pylist(forgotten, FORGOTTEN.arrow))
    details = ingest('id,user,subject,tags\n1,ann,s,a\n2,bo,s,b\n3,anna,s,ann\n4,"ann"\n5,anna\n')
    assert counts(details) == {"added": 1, "rejected": 1, "left_out": 3}
    assert rows(lake, POST_SUBJECTS) == [("3", "s")]
    assert rows(lake, REJECTED_ROWS, "text") == [("5,anna",)]


def test_the_next_ingest_completes_one_that_died_between_tables(ingest, lake, tmp_path, monkeypatch):
    with monkeypatch.context() as dying, pytest.raises(ZeroDivisionError):
        dying.setattr(lake, "append", lambda *_: 1 / 0)
        ingest("id,subject,tags\n1,sea,a\n2\n")
    ingest(tmp_path / "day1.csv")
    assert [lake.rows(table) for table in TABLES] == [1, 1, 1]


def test_spark_tasks_give_the_tables_that_one_process_gives(
    ingest, lake, config, spark, tmp_path, monkeypatch
):
    text = (
        "id,subject,tags\n" + "".join(f"{n % 50 or ''},s{n % 3},t{n % 7} #AB\n" for n in range(120)) + "9\n"
    )
    ingest(text)
    monkeypatch.setattr(threads, "DRIVER_BYTES", -1)
    monkeypatch.setattr(threads, "ROWS_A_PARTITION", 50)
    monkeypatch.setattr(plan, "TASK_BYTES", 1)
    monkeypatch.setattr(streams, "BLOCK_BYTES", 600)
    monkeypatch.setattr(streams.limits, "QUOTED_BYTES", 10)
    ingest(tmp_path / "day1.csv", into=(other := Lake(tmp_path / "other", config.spark)))
    assert len(other.files(POSTS)) == 3
    assert [rows(other, table) for table in TABLES] == [rows(lake, table) for table in TABLES]


@pytest.mark.parametrize(
    ("night", "starts_spark"),
    [
        ("id,subject,tags,public\n70,sea,new,1\n,sea,no id,1\n71,sea,hidden,0\n9\n", False),
        ("id,subject,tags\n60,sea,changed\n70,sea,new\n", False),
        ("id,subject,tags\n7,sea,changed\n70,sea,new\n", True),
    ],
    ids=["new posts", "a post of a small file", "a post of a large file"],
)
def test_a_small_input_starts_spark_only_to_rewrite_many_posts(
    night, starts_spark, ingest, lake, config, spark, tmp_path, monkeypatch
):
    first = "id,subject,tags\n" + "".join(f"{n},s{n % 3},t{n % 7}\n" for n in range(50)) + "9\n"
    for text in (first, "id,tags\n60,old\n", night):
        ingest(text)
    for day in (1, 2):
        ingest(tmp_path / f"day{day}.csv", into=Lake(tmp_path / "other", config.spark))
    monkeypatch.setattr(threads, "DRIVER_ROWS", 10)
    ingest(tmp_path / "day3.csv", into=(other := Lake(tmp_path / "other", config.spark)))
    assert ("spark" in vars(other)) == starts_spark
    assert [rows(other, table) for table in TABLES] == [rows(lake, table) for table in TABLES]


def test_a_delta_table_is_read_at_its_newest_version(ingest, lake, spark, tmp_path):
    from deltalake import DeltaTable, write_deltalake

    table = {
        "Id": [1, 2, 3, 4],
        "owner": [{"id": "ann"}] * 4,
        "tags": ["a, b", "new york", "gone", "c"],
        "taken": [datetime(2020, 1, 2)] * 4,
        "likes": ["1", "2", "3", "4"],
        "image": ["a.jpg", None, None, "../outside.jpg"],
    }
    write_deltalake(tmp_path / "theirs", pa.table(table))
    DeltaTable(tmp_path / "theirs").delete("tags = 'gone'")
    assert counts(ingest(tmp_path / "theirs")) == {"added": 2, "rejected": 1}
    assert rows(lake, POSTS, "post_id", "user_id", "tags", "taken_at", "image") == [
        ("1", "ann", ["a", "b"], datetime(2020, 1, 2), f"{tmp_path}/theirs/a.jpg"),
        ("2", "ann", ["new york"], datetime(2020, 1, 2), None),
    ]


def test_a_file_without_tags_clears_only_the_hashtags_of_the_caption_that_it_edits(ingest, lake):
    ingest("id,title,tags\n1,Dusk,sea\n2,Dusk #sea,\n3,Dusk,sea\n")
    ingest("id,title,likes\n1,Dusk,5\n2,Dusk,5\n")
    ingest("id,tags\n3,\n")
    assert rows(lake, POSTS, "post_id", "tags") == [("1", ["sea"]), ("2", []), ("3", [])]


def test_a_backfill_keeps_its_own_edits(ingest, lake, tmp_path):
    for day, line in [(3, "2,new"), (1, "1,old"), (2, "1,edited\n2,old"), (1, "1,old")]:
        (path := tmp_path / f"{day}.csv").write_text(f"id,tags\n{line}\n")
        os.utime(path, (day, day))
        ingest(path)
    assert rows(lake, POSTS, "post_id", "tags") == [("1", ["edited"]), ("2", ["new"])]


def test_a_file_named_after_a_forgotten_owner_is_not_listed_as_rejected(ingest, lake, tmp_path):
    forgotten = [{"kind": "user", "digest": sha256(b"ann").hexdigest()}]
    lake.replace(FORGOTTEN, pa.Table.from_pylist(forgotten, FORGOTTEN.arrow))
    (path := tmp_path / "ann.csv").write_text("id,likes,tags\n1,a\n")
    assert counts(ingest(path)) == {"left_out": 1}


def test_the_lake_is_not_its_own_input(ingest, lake):
    ingest("id,tags\n1,a\n")
    with pytest.raises(InputError, match="the lake cannot be its own input"):
        ingest(lake.root)


def test_a_post_that_turns_private_leaves_until_the_user_asks_for_it(ingest, lake, tmp_path, anywhere):
    header = "id,subject,private,likes,tags\n"
    ingest(header + "1,sea,no,5,a\n2,sea,no,5,b\n")
    assert counts(ingest(header + "1,dog,yes,0,a\n3,dog,yes,x,c\n")) == {"withdrawn": 1, "left_out": 2}
    before = versions(lake)
    assert counts(ingest(tmp_path / "day2.csv")) == {"left_out": 2}
    assert counts(ingest(tmp_path / "day1.csv")) == {"unchanged": 1, "left_out": 1, "marked_private": 1}
    assert versions(lake) == before
    assert (rows(lake, POSTS, "post_id"), rows(lake, POST_SUBJECTS)) == ([("2",)], [("2", "sea")])
    assert counts(ingest(header + "1,cat,no,1,d\n")) == {"left_out": 1, "marked_private": 1}
    assert counts(ingest(header + "1,cat,yes,1,e\n", private=True)) == {"added": 1}
    assert counts(ingest(header + "1,cat,no,2,e\n")) == {"updated": 1}
    assert counts(ingest(tmp_path / "day2.csv")) == {"withdrawn": 1, "left_out": 2}


def test_public_and_private_versions_in_one_ingest(ingest, lake):
    header = "id,subject,private,updated_at,tags\n"
    ingest(
        header + "1,sea,yes,2020-01-02,a\n2,sea,yes,2020-01-01,old\n",
        header + "1,sea,no,2020-01-01,a\n2,dog,no,2020-01-02,b\n",
    )
    ingest(header + "1,sea,no,2020-01-01,a\n")
    assert (rows(lake, POSTS, "post_id", "tags"), rows(lake, POST_SUBJECTS)) == (
        [("2", ["b"])],
        [("2", "dog")],
    )


def test_the_last_post_can_be_withdrawn_though_it_has_no_id(ingest, lake):
    ingest("subject,private,tags\nsea,no,a\n")
    assert ingest("subject,private,tags\nsea,yes,a\n")["withdrawn"] == 1
    assert [lake.rows(table) for table in TABLES] == [0, 0, 0]


ENTERED_BY_HAND = (ADDED_TAGS, GIVEN_CONTEXTS, OVERRIDES)


def enter_by_hand(lake, *posts):
    for table in ENTERED_BY_HAND:
        lake.append(table, pa.Table.from_pylist([{"post_id": post} for post in posts], table.arrow))
    publish(lake, ENTERED_BY_HAND)


def test_what_people_entered_on_a_post_leaves_with_it(ingest, lake, tmp_path):
    ingest("id,private,tags\n1,no,a\n2,no,b\n")
    enter_by_hand(lake, "1", "2")
    ingest("id,private,tags\n1,yes,a\n")
    shown = [rows(published(lake), table, "post_id") for table in (ADDED_TAGS, GIVEN_CONTEXTS, OVERRIDES)]
    assert shown == [[("2",)]] * 3

    enter_by_hand(lake, "1")  # on a page that still showed the post
    ingest("id,tags\n3,c\n")
    assert [rows(published(lake), table, "post_id") for table in ENTERED_BY_HAND] == shown


def test_the_summary_of_its_event_leaves_with_a_post(ingest, lake):
    ingest("id,subject,private,tags\n1,flood,no,a\n2,fire,no,b\n")
    lake.replace(EVENTS, pa.Table.from_pylist([{"event": "flood"}, {"event": "fire"}], EVENTS.arrow))
    publish(lake, [EVENTS])
    ingest("id,private,tags\n1,yes,a\n")
    assert rows(published(lake), EVENTS, "event") == [("fire",)]


def test_one_compressed_file_needs_no_spark_however_large(ingest, lake, tmp_path, monkeypatch):
    monkeypatch.setattr(threads, "DRIVER_BYTES", 0)
    monkeypatch.setattr(streams, "BLOCK_BYTES", 100)
    monkeypatch.setattr(streams.limits, "QUOTED_BYTES", 10)
    text = "id,tags\n" + "".join(f"{n % 40},#t{n} #u\n" for n in range(120))
    (path := tmp_path / "posts.csv.gz").write_bytes(gzip.compress(text.encode()))
    assert counts(ingest(path)) == {"added": 40, "repeated": 80}
    assert dict(rows(lake, POSTS, "post_id", "tags")) == {str(n): [f"t{n + 80}", "u"] for n in range(40)}
    assert "spark" not in vars(lake)
