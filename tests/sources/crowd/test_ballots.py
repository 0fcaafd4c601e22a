import gzip
import json
import zipfile
from itertools import permutations
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from tagmill.errors import InputError
from tagmill.features.crowd.merge import as_votes, merge_ballots
from tagmill.readers.ballots import find_files, open_ballots

CASES = Path(__file__).with_name("cases")


def read(*paths, **named):
    shares = [share for file in find_files(paths) for share in open_ballots(file, named)]
    return merge_ballots(pa.concat_tables(table for share in shares for table in share.read()))


def by_ballot(ballots, column="ticked"):
    return {f"{row['post_id']} {row['voter_id']}": row[column] for row in ballots.to_pylist()}


@pytest.fixture
def file(tmp_path):
    def write(text, name="votes.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize("case", sorted(CASES.glob("crowd_*")), ids=lambda case: case.name)
def test_each_export_gives_its_votes(case):
    votes = as_votes(read(case / "input")).drop_columns(["trust", "source"]).to_pylist()
    assert sorted(votes, key=str) == sorted(json.loads((case / "expected.json").read_text()), key=str)


def test_a_ballot_without_a_tick_stays_and_so_does_the_platforms_trust():
    ballots = read(CASES / "crowd_appen/input")
    assert by_ballot(ballots)["p2 99000104"] == []
    assert by_ballot(ballots, "trust")["p1 99000101"] == 0.9412


@pytest.mark.parametrize(
    ("case", "source", "first_time"),
    [
        ("crowd_appen", "appen", "2019-03-04 10:01"),
        ("crowd_mturk", "mturk", "2019-03-04 18:02"),
        ("crowd_label_studio", "label-studio", "2024-02-01 10:00"),
        ("../../wild/crowd_toloka", "toloka", "2024-02-01 10:00"),
        ("crowd_crowdkit", "table", "None"),
    ],
)
def test_an_export_gives_its_platform_and_its_times(case, source, first_time):
    ballots = read(CASES / case / "input")
    assert ballots["source"].unique().to_pylist() == [source]
    assert str(pc.min(ballots["voted_at"]).as_py())[:16] == first_time


@pytest.mark.parametrize(
    ("header", "rows", "ticked"),
    [
        ("tag,time", ["dog,2024-01-01", "cat,2024-01-02", "sea,2024-01-02", "fox,"], ["cat", "sea"]),
        ("tag,time", ["dog,2024-01-01", ",2024-01-02"], []),
        ("tag,time", ["dog,12.5", "cat,31"], ["cat", "dog"]),  # seconds spent
        ("tag,vote,time", ["dog,yes,2024-01-01", "sea,yes,2024-01-02", "dog,no,2024-01-03"], ["sea"]),
    ],
)
def test_the_newest_answer_wins_in_any_order(file, header, rows, ticked):
    for order in permutations(rows):
        lines = [f"post_id,voter_id,{header}", *(f"p,a,{row}" for row in order)]
        assert by_ballot(read(file("\n".join(lines)))) == {"p a": ticked}


def test_one_unreadable_time_among_others_is_refused(file):
    with pytest.raises(InputError, match="row 3: voted_at 'soon' is not a date"):
        read(file("post_id,voter_id,tag,voted_at\np,a,dog,2024-01-01\np,b,dog,soon\n"))


def test_a_ballot_stored_without_a_source_is_not_doubled_by_reading_its_file_again():
    ballots = read(CASES / "crowd_mturk/input")
    unknown = [pa.nulls(len(ballots), column.type) for column in ballots.columns[-2:]]
    stored = pa.table(ballots.columns[:-2] + unknown, ballots.schema)
    merged = merge_ballots(pa.concat_tables([stored, ballots]))
    assert sorted(merged.to_pylist(), key=str) == sorted(ballots.to_pylist(), key=str)


def test_mturks_boxes_show_what_was_offered():
    offered = by_ballot(read(CASES / "crowd_mturk_json/input"), "offered")
    assert offered["p2 AINVENTED0001"] == ["beach", "dog", "sunset"]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("post_id,voter_id,tag\np,a,Dog\np,a,#sea\np,a,dog\n", "v.csv"),
        ("post_id,voter_id,tag,label,vote\np,a,dog,animal,\np,a,sea,no,\n", "v.csv"),
        ("Votes of May\n\nPost ID;Worker;Tags\np;a;dog, sea\n;;\n", "v.csv"),
        ("post_id\tvoter_id\ttag\r\np\ta\tdog|sea\r\n".encode("utf-16"), "v.txt"),
        (gzip.compress(b"post_id,voter_id,tags\np,a,\"['dog', 'sea']\"\n"), "v.csv.gz"),
        ('{"post_id": "p", "voter_id": "a", "tags": ["sea", "dog"]}\n', "v.jsonl"),
        ('annotator,id,post_id,tags\na,1,p,"{""choices"":[""dog"",""sea""]}"\n', "v.csv"),
        ("HITId,WorkerId,Input.post_id,Input.tags,Answer.seen\nh,a,p,car,dog|sea\n", "v.csv"),
        (
            "HITId,WorkerId,Input.post_id,Answer.dog.on,Answer.car.on,Answer.sea.on\nh,a,p,true,false,true",
            "v.csv",
        ),
        ('_unit_id,_worker_id,post_id,tags,seen,seen_gold\n1,a,p,car,"dog\nsea",\n', "v.csv"),
    ],
)
def test_other_layouts_of_one_ballot(file, text, name):
    assert by_ballot(read(file(text, name))) == {"p a": ["dog", "sea"]}


@pytest.mark.parametrize(
    "text",
    [
        'post_id,voter_id,tags,Own words\np,a,dog,"Red ball, sand"\n',
        "HITId,WorkerId,Input.post_id,Answer.seen,Answer.own_words\nh,a,p,dog,sand|red ball\n",
        "HITId,WorkerId,Input.post_id,Answer.dog.on,Answer.own_words\nh,a,p,true,sand|red ball\n",
        'WorkerId,post_id,Answer.taskAnswers\na,p,"[{""seen"":""dog"",""own_words"":""sand, red ball""}]"',
        'annotator,post_id,tags,own_words\na,p,dog,"[""sand"",""red ball""]"\n',
    ],
)
def test_own_words_stay_apart_from_the_ticks(file, text):
    (ballot,) = read(file(text)).to_pylist()
    assert (ballot["ticked"], ballot["own_words"]) == (["dog"], ["red ball", "sand"])


def test_parquet_with_numbers_for_ids(tmp_path):
    pq.write_table(pa.table({"task": [7], "worker": [8], "labels": [["Sea", "dog"]]}), tmp_path / "v.parquet")
    assert by_ballot(read(tmp_path)) == {"7 8": ["dog", "sea"]}


def test_a_comma_is_part_of_a_single_tag(file):
    assert by_ballot(read(file('post_id,voter_id,tag\np,a,"salt, pepper"\n'))) == {"p a": ["salt, pepper"]}


def test_an_mturk_row_can_cover_several_photos(file):
    head = "HITId,WorkerId,Input.image_url1,Input.image_url2,Input.image_url11,"
    columns = file(f"{head}Answer.tags1,Answer.tags2,Answer.tags11\nh,a,p,,q,dog,,sea\n")
    form = file(
        f'{head}Answer.taskAnswers\nh,a,p,,q,"[{{""tags1"":""dog"",""tags11"":""sea""}}]"\n', "form.csv"
    )
    assert by_ballot(read(columns)) == by_ballot(read(form)) == {"p a": ["dog"], "q a": ["sea"]}


def test_a_voters_rows_merge_whatever_their_order(file):
    one = file("post_id,voter_id,tag,offered,trust\np,a,dog,dog|car,0.5\n", "one.csv")
    two = file('post_id,voter_id,tag,trust\np,a,sea,"0,75"\n', "two.csv")
    assert read(one, two) == read(two, one, two)
    assert [list(row.values())[2:] for row in read(one, two).to_pylist()] == [
        [["dog", "sea"], ["car", "dog", "sea"], None, 0.75, None, "table", None]
    ]


def test_a_yes_or_no_job_on_mturk_asks_about_its_uploaded_tag(file):
    ballots = read(file("WorkerId,Input.post_id,Input.tag,Answer.seen\na,p,dog,yes\na,p,car,no\n"))
    assert (by_ballot(ballots), by_ballot(ballots, "offered")) == ({"p a": ["dog"]}, {"p a": ["car", "dog"]})


def test_a_class_number_is_one_tag_however_pandas_wrote_it(file):
    ballots = read(file("task,worker,label\np,a,1.0\np,b,1\np,c,1.5\n"))
    assert by_ballot(ballots) == {"p a": ["1"], "p b": ["1"], "p c": ["1.5"]}


def test_a_no_beside_a_tag_is_not_a_tick(file):
    ballots = read(file("post_id,voter_id,tag,answer\np,a,dog,Yes\np,a,car,no\np,b,dog,no\n"))
    assert by_ballot(ballots) == {"p a": ["dog"], "p b": []}
    assert by_ballot(ballots, "offered") == {"p a": ["car", "dog"], "p b": ["dog"]}


def test_columns_can_be_named(file):
    path = file("picture,who,said\np,a,dog\n")
    assert by_ballot(read(path, post_id="picture", voter_id="who", tag="said")) == {"p a": ["dog"]}


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("", "v.json", "the file is empty"),
        ("", "v.csv", "the file is empty"),
        ("post_id,who,tag\np,a,dog\n", "v.csv", r"no column holds voter_id \(found: post_id, who, tag\)"),
        ("post_id,voter_id,tag\np,a,dog\nq,,dog\n", "v.csv", "row 3: voter_id is empty"),
        ("post_id,voter_id,tag\np,a\n", "v.csv", "row 2: 2 cells where the header has 3"),
        ("post_id,voter_id,tag,trust\np,a,dog,87\n", "v.csv", "row 2: trust '87' is not between 0 and 1"),
        ("_unit_id,_unit_state,post_id,tags\n1,finalized,p,dog\n", "v.csv", "aggregated report"),
        ("WorkerId,Input.post_id,Answer.taskAnswers\na,p,[{\n", "v.csv", "row 2: taskAnswers is not a JSON"),
        ('[{"data": {"post_id": "p"}, "annotations": [7]}]', "v.json", "task 1: not as Label Studio"),
        ("WorkerId,Input.post_id,Input.tags\na,p,dog\n", "v.csv", "no column holds tag"),
        (
            'WorkerId,Input.post_id,Answer.taskAnswers\na,p,"[{""seen"":""dog"",""note"":""fun""}]"\n',
            "v.csv",
            r"row 2: taskAnswers has several answers \(seen, note\)",
        ),
        ("[1, 2]", "v.json", "not a JSON object"),
    ],
)
def test_a_refusal_names_the_place_and_the_cause(file, text, name, message):
    with pytest.raises(InputError, match=message):
        read(file(text, name))


def test_a_workbooks_notes_are_passed_over(tmp_path):
    def sheet(name, *rows):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        cells = "".join(
            f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in rows
        )
        return f'<table:table table:name="{name}">{cells}</table:table>'

    sheets = sheet("notes", ["Paid"]) + sheet(
        "votes", ["May"], ["task", "worker", "label"], ["p", "a", "Dog"]
    )
    with zipfile.ZipFile(tmp_path / "v.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f"<office:spreadsheet>{sheets}</office:spreadsheet>")
    assert by_ballot(read(tmp_path / "v.ods")) == {"p a": ["dog"]}
