"""Values as people, spreadsheets and tools write them, and junk that is no data."""

import json
import os
import subprocess
import sys
from argparse import Namespace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tagmill.cli.context import _given
from tagmill.errors import InputError
from tagmill.features.labels.commands import read_overrides
from tagmill.features.moments.tracks import read_track
from tagmill.lake.tables import POSTS
from tagmill.locations import locate
from tagmill.readers.ballots import open_ballots
from tagmill.readers.classes import read_classes
from tagmill.readers.files import list_files
from tests.sources.reading import read_text

WILD = Path(__file__).parent / "wild"


def read_post(**post):
    [found] = read_text(json.dumps({"tags": []} | post), "posts.jsonl").posts
    return found


def read_votes(path):
    return [row for split in open_ballots(path, {}) for table in split.read() for row in table.to_pylist()]


def test_windows_1252_is_read_wherever_its_first_accent_is():
    rows = "id;Libellé\n" + "1;plain\n" * 40_000 + "2;café, crème brûlée, l’œuf\n"
    found = read_text(rows.encode("cp1252"), columns={"tags": "Libellé"})
    assert (found.posts[-1]["tags"], found.rejected) == (["café", "crème brûlée", "l’œuf"], [])


@pytest.mark.parametrize("rows_before", [0, 40_000])
@pytest.mark.parametrize(
    ("encoding", "tags"),
    [
        ("cp1251", ["собака", "парк", "осень"]),
        ("cp932", ["ポスト", "表参道", "ソフトクリーム"]),  # with the bytes of a bar and of a backslash
        ("cp949", ["바다", "노을", "커피"]),
        ("cp1250", ["łódź", "jesień", "żółty"]),
    ],
)
def test_other_code_pages_of_windows_are_read(encoding, tags, rows_before):
    rows = "id|tags\r\n" + "1|plain\r\n" * rows_before + f"2|{' '.join(tags)}\r\n"
    found = read_text(rows.encode(encoding))
    assert (found.posts[-1]["tags"], found.rejected) == (tags, [])


def test_ingest_names_a_code_page(tagmill, tmp_path):
    (tmp_path / "a.csv").write_text("id,tags\n1,собака парк осень\n", "cp1251")
    assert "Columns of a.csv, read as Windows-1251:" in tagmill("ingest", tmp_path / "a.csv", "--dry-run").out


def test_a_character_cut_in_half_garbles_no_other_row():
    found = read_text("id,tags,text\n1,犬,é\n2,Grün,".encode() + "犬".encode()[:2] + b"\n")
    assert (found.column("tags"), found.reasons) == ([["犬"]], {3: "not UTF-8, though other rows are"})


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_classes_overrides_and_votes_in_the_encodings_of_windows(encoding, tmp_path):
    def saved(name, text):
        (tmp_path / name).write_text(text, encoding, newline="\r\n")
        return tmp_path / name

    assert read_classes(saved("classes.txt", "Café: crème\n"))[0][:2] == ("Café", ["crème"])
    overrides, _ = read_overrides(saved("overrides.csv", "post_id,label,kept\n1,café,true\n"))
    assert overrides.to_pylist() == [{"post_id": "1", "label": "café", "kept": True}]
    [vote] = read_votes(saved("votes.csv", "post_id,voter,tag\n1,Zoë,café\n"))
    assert (vote["voter_id"], vote["ticked"]) == ("Zoë", ["café"])


def test_classes_as_a_spreadsheet_saves_one_column(tmp_path):
    (tmp_path / "classes.csv").write_text('Dog,,\n"Cat: kitten, -tiger",,\n,,\n')
    found = [wanted[:3] for wanted in read_classes(tmp_path / "classes.csv")]
    assert found == [("Dog", [], []), ("Cat", ["kitten"], ["tiger"])]


def test_a_row_of_totals_is_no_vote(tmp_path):
    (tmp_path / "votes.csv").write_text("post_id,voter,tag,trust\n1,a,dog,1\n1,b,dog,1\nTotal,,,2\n")
    assert [vote["voter_id"] for vote in read_votes(tmp_path / "votes.csv")] == ["a", "b"]


def test_a_workbook_is_no_list_of_classes(tmp_path):
    (tmp_path / "classes.xlsx").write_bytes(b"PK\x03\x04\x14\x00\x06\x00\xe9")
    with pytest.raises(InputError, match=r"classes.xlsx is not plain text"):
        read_classes(tmp_path / "classes.xlsx")


@pytest.mark.parametrize(
    "written",
    [
        "2020-07-14 02:30:00 PDT",
        "2020-07-14 4:30 AM EST",
        "Tue Jul 14 11:30:00 CEST 2020",
        "14.07.2020 10:30 CET",
        "2020-07-14 19:00 ACST",
    ],
)
def test_zones_by_their_names(written):
    assert read_post(date=written)["uploaded_at"] == datetime(2020, 7, 14, 9, 30, tzinfo=UTC)


def test_the_cameras_clock_needs_no_zone_to_be_understood():
    assert read_post(taken="2020-07-14 09:30 IST")["taken_at"] == datetime(2020, 7, 14, 9, 30)


@pytest.mark.parametrize(("written", "year"), [("25/12/55", 1955), ("25 Dec 55", 1955), ("25/12/19", 2019)])
def test_a_year_of_two_digits_is_in_the_past(written, year):
    assert read_post(taken=written)["taken_at"] == datetime(year, 12, 25)


@pytest.mark.parametrize(
    ("written", "degrees"),
    [
        ("51°30'36\"N", 51.51),
        ("51º 30′ 36″ S", -51.51),
        ("S 51° 30.6'", -51.51),
        ("51 deg 30' 36.00\" N", 51.51),
        ("51d30m36s", 51.51),
        ("51d30m36sS", -51.51),
        ("51:30:36", 51.51),
        ("51 30 36 S", -51.51),
        ("51,30.6N", 51.51),
        ("51,30N", 51.3),
        ("-0°15'", -0.25),
    ],
)
def test_degrees_with_minutes(written, degrees):
    assert read_post(lat=written, lon=1)["latitude"] == pytest.approx(degrees)


def test_an_optional_value_that_cannot_be_read_is_counted_and_costs_no_post(tagmill, lake, tmp_path):
    rows = "1,a,1934-00-01,3,no\n2,b,soon,many,no\n3,c,secret,1,yes\n4,d,,1,no\n,,Source: our survey,,\n"
    (tmp_path / "posts.csv").write_text("id,tags,taken_at,likes,private\n" + rows)
    printed = tagmill("ingest", tmp_path / "posts.csv").out
    posts = lake.load(POSTS).sort_by("post_id")
    assert (posts["post_id"].to_pylist(), posts["likes"].to_pylist()) == (["1", "2", "4"], [3, None, 1])
    assert "Values left empty, as they cannot be read: 3;" in printed
    assert "Unreadable taken_at: 2, as in posts.csv, row 2: '1934-00-01' is not a date" in printed
    assert "Unreadable likes: 1, as in posts.csv, row 3: 'many' is not a count" in printed
    assert "Unreadable rows: 1;" in printed


def test_a_file_may_mix_the_commas_of_several_scripts():
    found = read_text("id\ttags\n1\t犬、猫,海\n2\tكلب صغير، قطة\n3\tnew york\n", "posts.tsv")
    assert found.column("tags") == [["犬", "猫", "海"], ["كلب صغير", "قطة"], ["new york"]]


@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        ("love#sun#sea c#", ["love", "sun", "sea", "c#"]),
        ("new york#taxi, rain", ["new york", "taxi", "rain"]),
        ("#sun . . . #sea", ["sun", "sea"]),
        ('fox geo:lat=52.1 taxonomy:binomial="Vulpes vulpes" 16:9', ["fox", "16:9"]),
        (["uploaded:by=instagram", "fox"], ["fox"]),
        ("#", ["caption"]),
        (["#", "#"], ["caption"]),
    ],
)
def test_junk_is_no_tag(cell, tags):
    assert read_post(tags=cell, text="#caption")["tags"] == tags


@pytest.mark.parametrize("irregular", ["", "3\n"])
def test_rs_na_is_an_empty_cell_unless_it_is_quoted(irregular):
    found = read_text('"id","user","tags"\n1,NA,NA\n2,"NA","NA"\n' + irregular)
    assert (found.column("user_id"), found.column("tags")) == ([None, "NA"], [[], ["na"]])
    unquoted = read_text("id,subject,text,tags\n1,NA,NA,NA\n" + irregular)
    assert unquoted.posts == [{"post_id": "1", "subject": "NA", "tags": []}]


def test_a_nas_has_bins_and_thumbnails_but_a_hashtag_may_be_recycle(tmp_path):
    kept = ["#recycle/2020-01-02_03-04-05_UTC.json", "a.jpg"]
    junk = ["#recycle/b.jpg", "#snapshot/GMT/a.jpg", "@eaDir/a.jpg/T.jpg", "@Recycle/c.jpg", "$RECYCLE.BIN/d"]
    for name in kept + junk:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert list_files([tmp_path]) == [tmp_path / name for name in kept]
    assert tmp_path / junk[0] in list_files([tmp_path / "#recycle"])


def test_padded_times_in_a_track():
    case = WILD / "gpx_spaced_times"
    points = read_track(case / "input/walk.gpx").to_pylist()
    found = [point | {"recorded_at": f"{point['recorded_at']:%Y-%m-%dT%H:%M:%S}"} for point in points]
    assert found == json.loads((case / "expected.json").read_text())


def test_tolokas_results():
    case = WILD / "crowd_toloka"
    [file] = (case / "input").iterdir()
    found = [(row["post_id"], row["voter_id"], *row["ticked"]) for row in read_votes(file)]
    assert found == [tuple(row.values()) for row in json.loads((case / "expected.json").read_text())]


@pytest.mark.parametrize(
    ("names", "cells", "ticked", "expected"),
    [
        ("OUTPUT:animals\tGOLDEN:animals", "cat,dog\tcat", ["cat", "dog"], ["cat"]),
        ("OUTPUT:comment\tOUTPUT:result", "blurred\tcat", ["cat"], None),
        ("OUTPUT:cat\tOUTPUT:dog", "false\ttrue", ["dog"], None),
        ("OUTPUT:result", '"{""cat"":true,""dog"":false}"', ["cat"], None),
    ],
)
def test_tolokas_kinds_of_answer(names, cells, ticked, expected, tmp_path):
    (tmp_path / "pool.tsv").write_text(
        f"INPUT:photo\t{names}\tASSIGNMENT:worker_id\tASSIGNMENT:status\n"
        f"p1\t{cells}\tw1\tSUBMITTED\np1\t{cells}\tw2\tEXPIRED\n"
    )
    [vote] = read_votes(tmp_path / "pool.tsv")
    assert (vote["post_id"], vote["ticked"], vote["expected"]) == ("p1", ticked, expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("post_id,label,kept\n1,dog,true\n2,,true\n", "a row of post 2 has no label"),
        ("post_id,kept\n1,true\n", "no column holds label .* Call that column label"),
    ],
)
def test_an_override_needs_its_label(text, message, tmp_path):
    (tmp_path / "overrides.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_overrides(tmp_path / "overrides.csv")


@pytest.mark.parametrize(("text", "value"), [('""', ""), ("'a b'", "a b"), ('"', '"'), ("a/b", "a/b")])
def test_quotes_round_a_setting_are_no_part_of_it(text, value):
    assert _given(Namespace(set=[("images.model", text)], config=None))["images.model"] == value


def test_a_uri_with_one_slash_is_no_local_folder():
    with pytest.raises(InputError, match="ftp:// is not supported"):
        locate("ftp:/x")
    with pytest.raises(InputError, match="with two slashes"):
        locate("s3:/bucket/x")
    assert locate("file:/tmp/x") == Path("/tmp/x")


def test_json_is_printed_as_utf8_in_an_ascii_locale(tagmill, lake, tmp_path):
    (tmp_path / "posts.csv").write_text("id,tags\n1,犬\n", "utf-8")
    tagmill("ingest", tmp_path / "posts.csv")
    command = ["sql", "SELECT tags FROM posts", "--format", "json", "--lake", lake.root]
    ascii_locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    printed = subprocess.check_output([sys.executable, "-m", "tagmill", *command], env=ascii_locale)
    assert json.loads(printed) == {"tags": ["犬"]}
