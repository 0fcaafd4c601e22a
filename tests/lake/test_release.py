"""A lake that the release of format version 1 wrote opens whole. That release is taken from git, and run."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tagmill.cli import main
from tagmill.features.demo.sample import write_sample
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS

RELEASE = "b061c35"
TABLES = """
    SELECT table_name AS name, string_agg('"' || column_name || '"', ', ' ORDER BY column_index) AS columns
    FROM duckdb_columns WHERE table_name IN (SELECT view_name FROM duckdb_views WHERE NOT internal)
    GROUP BY 1 ORDER BY 1
"""
DIGEST = "(SELECT md5(list(t::TEXT ORDER BY t::TEXT)::TEXT) FROM (SELECT {columns} FROM {name}) t) AS {name}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("release")


@pytest.fixture(scope="module")
def release(folder):
    """Runs one of the release's commands, and gives its rows."""
    archive = ["git", "archive", "--output", folder / "code.tar", RELEASE, "lib", "jobs", "conf"]
    if subprocess.run(archive, cwd=Path(__file__).parents[2], check=False).returncode:
        pytest.skip(f"this checkout has no commit {RELEASE}")
    subprocess.run(["tar", "-xf", "code.tar"], cwd=folder, check=True)

    def run(*arguments, lake=folder / "lake"):
        command = [sys.executable, "-m", "tagmill", *map(str, arguments), "--lake", lake, "--format", "json"]
        environment = os.environ | {"PYTHONPATH": str(folder / "lib")}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]

    return run


@pytest.fixture(scope="module")
def written(folder, release):
    """What the release shows of its lake, which has a withdrawal, a correction, a list and a recommender."""
    write_sample(folder / "posts.csv", posts=400)
    (folder / "public.csv").write_text("post_id,tags,private\nmine,dog beach paris,no\nsecret,cat,no\n")
    (folder / "private.csv").write_text("post_id,tags,private\nsecret,cat,yes\n")
    (folder / "overrides.csv").write_text("post_id,label,kept\nmine,paris,true\n")
    (folder / "stop.txt").write_text("beach\n")
    release("ingest", "posts.csv")
    release("ingest", "public.csv")
    release("ingest", "private.csv")
    release("override", "overrides.csv")
    release("run", "--set", "words.stop=stop.txt", "--set", "topics.subjects=0", "--set", "topics.count=4")
    release("recommender", "--set", "recommender.queries=0")
    query = "SELECT " + ", ".join(DIGEST.format(**table) for table in release("sql", TABLES))
    return query, release("sql", query), release("history"), release("suggest", "dog")


@pytest.fixture
def lake(folder, written, tmp_path, config):
    return Lake(shutil.copytree(folder / "lake", tmp_path / "lake"), config.spark)


def test_it_is_read_whole_without_a_write(lake, tagmill, written):
    query, tables, history, suggestions = written
    files = sorted(lake.root.rglob("*"))
    assert {"posts", "labels", "overrides", "topics", "runs"} <= set(tables[0])
    assert tagmill("sql", query, "--format", "json").rows == tables
    assert tagmill("history", "--format", "json").rows == history
    assert tagmill("suggest", "dog", "--format", "json").rows == suggestions
    assert sorted(lake.root.rglob("*")) == files


def test_it_keeps_all_through_the_migration(lake, tagmill, written, folder, release):
    query, tables, history, _ = written
    assert tagmill("override", folder / "overrides.csv").status == 0  # the first write
    assert tagmill("history", "--format", "json").rows[: len(history)] == history
    with pytest.raises(RuntimeError, match="Upgrade tagmill"):
        release("ingest", "public.csv", lake=lake.root)

    shutil.rmtree(lake.root / "_tagmill")  # now only a cache
    assert tagmill("sql", query, "--format", "json").rows == tables
    (folder / "copy.csv").write_text((folder / "public.csv").read_text())
    assert tagmill("run", folder / "copy.csv").status == 0
    rows = (
        "SELECT DISTINCT post_id, tag, kept FROM labels WHERE post_id IN ('mine', 'secret') AND tag NOT NULL"
    )
    assert [
        tuple(row.values()) for row in tagmill("sql", f"{rows} ORDER BY tag", "--format", "json").rows
    ] == [
        ("mine", "beach", False),
        ("mine", "dog", True),
        ("mine", "paris", True),
    ]


def test_its_ballots_take_their_source_when_their_file_is_read_again(release, tagmill, tmp_path):
    root, quick = tmp_path / "voted", ("--set", 'crowd.methods=["majority"]')
    (turk := tmp_path / "turk.csv").write_text("HITId,WorkerId,Input.post_id,Answer.tags\nh,7,p,dog\n")
    (plain := tmp_path / "plain.csv").write_text("post_id,voter_id,tag\nq,8,cat\n")
    release("votes", turk, plain, *quick, lake=root)

    def voters(*command):
        assert not command or tagmill(*command, *quick, "--lake", root).status == 0
        query = "SELECT voter_id, source, ballots FROM voters WHERE method = 'default' ORDER BY ALL"
        return [tuple(row.values()) for row in tagmill("sql", query, "--lake", root, "--format", "json").rows]

    assert voters() == [("7", None, 1), ("8", None, 1)]
    assert voters("crowd") == [("7", "table", 1), ("8", "table", 1)]
    assert voters("votes", turk) == [("7", "mturk", 1), ("8", "table", 1)]


READ_DIFFERENTLY = {
    "more_columns.csv": "caption,profile_name,pub_date,likes,image_link\n"
    "#dog on sand,ann,2020-01-02,4,https://example.invalid/1.jpg\n"
    "#dog on sand,bob,2020-01-03,4,https://example.invalid/2.jpg\n"
    "#cat asleep,ann,2020-01-04,5,https://example.invalid/3.jpg\n",
    "other_tags.csv": "description,tag_names,user\nA #fox,fox snow,cy\n",
    "other_caption.jsonl": '{"title": "Heron", "photo_caption": "At dawn #heron", "tags": ["bird"]}\n',
    "machine_tags.csv": "tags,views\nowl geo:lat=58.97,3\nowl night,3\n",
    "glued.csv": "tags,user\nbakery#bread,fay\noven crust#crumb,fay\n",
    "commas.csv": "tags,user\nكلب، قطة,gil\n犬、猫；海,gil\n",
    "from_r.csv": '"tags","text","user"\nNA,"A #wren",NA\n"reed",NA,"hal"\n',
    "listed.csv": "caption,user\n\"['Up #hill', 'Down']\",ida\n",
    "row_per_tag.csv": "image_url,tags\nhttps://example.invalid/4.jpg,a\nhttps://example.invalid/4.jpg,b\n",
    "counted_tags.csv": "hashtags,caption,uploader\n1,A #lark,jo\n2,A #swift #sky,kim\n",
    "video.csv": "tags,media_url\nsurf,https://example.invalid/5.mp4\n",
    "markup.csv": "description,user\n<p>Fog &amp; #<b>mist</b></p>,eve\n",
    "instagram.jsonl": '{"pk": 71, "id": "71_9", "code": "B", "taken_at": 1600000000, "caption": "#elk"}\n',
    "bluesky.csv": "uri,cid,text\nat://did:plc:a/app.bsky.feed.post/1,bafy1,A #robin\n",
}


def test_posts_keep_their_ids_though_their_files_are_now_read_differently(release, tmp_path, capsys):
    files, root = tmp_path / "input", tmp_path / "lake"
    files.mkdir()
    for name, content in READ_DIFFERENTLY.items():
        (files / name).write_text(content)
    pq.write_table(pa.table({"text": ["#moth"], "profile_name": ["di"]}), files / "more_columns.parquet")
    release("ingest", files, lake=root)

    def run(*arguments, lake=root):
        assert main([*map(str, arguments), "--lake", str(lake)]) == 0, capsys.readouterr().err
        return {post["post_id"]: post for post in Lake(lake, None).load(POSTS).to_pylist()}

    def ids_of(tag):
        return sorted(post for post in posts if tag in posts[post]["tags"])

    stored = sorted(row["post_id"] for row in release("sql", "SELECT post_id FROM posts", lake=root))
    posts = run("ingest", files)
    assert len(stored) == 23
    assert sorted(posts) == stored
    assert [posts[post]["user_id"] for post in ids_of("dog")] == ["ann", "bob"]
    assert ids_of("elk") == ["71_9"]
    assert [posts[post]["tags"] for post in ids_of("bread") + ids_of("wren")] == [
        ["bakery", "bread"],
        ["wren"],
    ]

    gone = [*ids_of("cat"), *ids_of("elk"), *ids_of("fox")]
    (tmp_path / "takedown.csv").write_text(f"post_id,private\n{gone[0]},yes\n")
    run("ingest", tmp_path / "takedown.csv")
    (tmp_path / "private.csv").write_text("description,tag_names,user,private\nA #fox,fox snow,cy,yes\n")
    run("ingest", tmp_path / "private.csv")
    run("forget", "--post", gone[1])
    assert sorted(run("ingest", files)) == [post for post in stored if post not in gone]

    new = run("ingest", files, lake=tmp_path / "new")
    assert {"71", "at://did:plc:a/app.bsky.feed.post/1"} < new.keys()


def test_the_dotted_i_is_merged_and_its_posts_keep_their_ids(release, tmp_path):
    file, root = tmp_path / "posts.csv", tmp_path / "lake"
    file.write_text("tags,user,likes\nİstanbul istanbul deniz,ali,1\nİzmir,can,2\nİznik,efe,3\n", "utf-8")
    release("ingest", file, lake=root)
    ids = {row["user_id"]: row["post_id"] for row in release("sql", "FROM posts", lake=root)}
    release("forget", "--post", ids.pop("efe"), lake=root)
    (tmp_path / "other.csv").write_text("post_id,user,tags\nnew,gül,deniz\n", "utf-8")

    def ingest(path):
        assert main(["ingest", str(path), "--lake", str(root)]) == 0
        return {post["post_id"]: post["tags"] for post in Lake(root, None).load(POSTS).to_pylist()}

    expected = {ids["ali"]: ["istanbul", "deniz"], ids["can"]: ["izmir"], "new": ["deniz"]}
    assert ingest(tmp_path / "other.csv") == expected
    file.write_text(file.read_text("utf-8").replace("can,2", "can,20"), "utf-8")
    assert ingest(file) == expected
