import json
import re
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagmill.errors import InputError
from tagmill.features.ingest.clean.tags import tag_lists
from tagmill.readers.tag_cells import split_cell
from tagmill.text.hashtags import hashtags, normalise
from tests.sources.reading import read, read_text
from tests.text.test_hashtags import CASES

texts = st.text(st.sampled_from("aAé #＃,;|\"'[]\n\u00a0"), max_size=8)


def read_posts(*posts, **options):
    return read_text(
        "".join(json.dumps({"tags": []} | post) + "\n" for post in posts), "posts.jsonl", **options
    )


@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        ("Dog  park dog", ["dog", "park"]),
        ("#dog#park, #2019", ["dog", "park", "2019"]),
        ("dog #park c#", ["dog", "park", "c#"]),
        ("new york, b&w", ["new york", "b&w"]),
        ("salt, pepper; oil; rye", ["salt, pepper", "oil", "rye"]),
        ("a|b", ["a", "b"]),
        ('"new york" taxi', ["new york", "taxi"]),
        ("['#Dog', \"it's\", 'salt, pepper']", ["dog", "it's", "salt, pepper"]),
        ("['new york' 'taxi']", ["new york", "taxi"]),
        ("[dog, null, 007]", ["dog", "null", "007"]),
        ('{dog,"new york"}', ["dog", "new york"]),
        ('[{"text": "Dog", "indices": [0, 4]}]', ["dog"]),
        ("[]", []),
        (["ＴＲＡＭ", " tram ", None, "", 35, {"name": "B&W"}], ["tram", "35", "b&w"]),
    ],
)
def test_tags_in_every_form(cell, tags):
    assert read_posts({"tags": cell}).column("tags") == [tags]


def test_the_file_settles_whether_a_space_parts_tags():
    assert read_posts({"tags": "new york"}, {"tags": "a, b"}).column("tags")[0] == ["new york"]
    spaced = read_posts({"tags": "sea sky"}, {"tags": "a b"}, {"tags": "a b c d e,f"})
    assert spaced.column("tags") == [["sea", "sky"], ["a", "b"], list("abcdef")]


def test_the_caption_is_used_only_where_no_tags_are_given():
    found = read_posts(*({"tags": tags, "caption": "#b"} for tags in ("a", "", None, [])))
    assert found.column("tags") == [["a"], ["b"], ["b"], []]


def test_captions_in_bulk_give_what_each_gives_alone():
    found = read_posts(*({"id": n, "tags": None, "text": case["text"]} for n, case in enumerate(CASES)))
    assert found.column("tags") == [hashtags(case["text"]) for case in CASES]


def test_typed_tags_are_those_with_a_capital_inside():
    [post] = read_posts({"tags": "#Dog #GoldenHour #goldenhour #iPhone #GoldenHour #àÉ"}).posts
    assert post["typed_tags"] == ["GoldenHour", "iPhone", "àÉ"]


@given(
    st.lists(texts.map(str.strip).filter(bool) | st.lists(texts).map(str) | st.lists(texts).map(json.dumps)),
    st.sampled_from([None, ",", ";"]),
)
def test_arrow_splits_cells_as_python_does(cells, separator):
    def pieces(tag):
        return tag.split("#") if re.match(r"#[^#]+#[^#]", tag) else [tag]

    typed = [[piece for tag in split_cell(cell, separator) for piece in pieces(tag or "")] for cell in cells]
    expected = [dict.fromkeys(map(normalise, tags)) for tags in typed]
    found = tag_lists({"tags": pa.array(cells, pa.string())}, len(cells), lambda: separator)
    assert found.tags.to_pylist() == [list(filter(None, tags)) for tags in expected]


@pytest.mark.parametrize(
    "written",
    [
        "2020-03-14T05:06:00",
        "2020-03-14 10:36:00+05:30",
        "2020-03-14 05:06:00 UTC",
        "2020:03:14 05:06:00",
        "2020/3/14 5:06",
        "14.03.2020 05:06",
        "3/14/2020 5:06 AM",
        "Sat Mar 14 05:06:00 +0000 2020",
        "20200314050600",
        1584162360,
        1584162360000,
        43904.2125,
    ],
)
def test_times_in_every_form(written):
    assert read_posts({"date": written}).column("uploaded_at") == [datetime(2020, 3, 14, 5, 6, tzinfo=UTC)]


def test_the_cameras_clock_is_not_moved_by_a_zone():
    assert read_posts({"taken": "2020-03-14T05:06+09:00"}).column("taken_at") == [datetime(2020, 3, 14, 5, 6)]


@pytest.mark.parametrize("zero", ["0000-00-00 00:00:00", "0000:00:00", 0, "1970-01-01", "0001-01-01", "NULL"])
def test_zero_dates_are_unknown(zero):
    assert read_posts({"id": 1, "date": zero}) == ([{"post_id": "1", "tags": []}], [])


@pytest.mark.parametrize(
    "written", ["2020-02-30", "March", "14 Mar", "13/13/2020", "2020", "1 May 2020 9:00 CST"]
)
def test_nothing_of_a_date_is_made_up(written):
    assert read_posts({"id": 1, "date": written}) == ([{"post_id": "1", "tags": []}], [])


def test_an_ambiguous_date_is_refused_until_the_order_is_given():
    posts = {"date": "05/05/2020"}, {"date": "03/04/2020"}
    with pytest.raises(InputError, match=r"posts.jsonl, row 2: 03/04/2020 .* --date-order dmy"):
        read_posts(*posts)
    with pytest.raises(InputError, match="dates of both kinds"):
        read_posts(*posts, {"date": "13/04/2020"}, {"date": "04/13/2020"})
    assert read_posts(*posts, date_order="mdy").posts[1]["uploaded_at"].month == 3
    assert read_posts(*posts, {"taken": "13/04/2020"}).posts[1]["uploaded_at"].month == 4


def test_counts_in_every_form():
    written = [
        "1,200",
        "1.200",
        "1\u00a0200",
        "1,200.00",
        1200.0,
        "1.2e3",
        "1.2K",
        "１２００",
        -1,
        "n/a",
        "#REF!",
    ]
    assert read_posts(*({"likes": likes} for likes in written)).column("likes") == [1200] * 8 + [None] * 3
    assert read_posts({"likes": 1.5}, {"likes": 10**19}).column("likes") == [None, None]
    assert read_posts({"comments": "nice shot"}).rejected == []


def test_positions():
    pairs = [("33,5 S", "−7.25"), (0, 0), (0, 9), (5, None), (91, 0)]
    found = read_posts(*({"lat": lat, "lon": lon} for lat, lon in pairs))
    assert found.column("latitude") == [-33.5, None, 0, None, None]
    assert found.column("longitude") == [-7.25, None, 9, None, None]
    assert found.rejected == []


def test_ids_are_kept_whole_or_rejected():
    found = read_posts(*({"id": id_} for id_ in (1790000000000000001, 10**30, "007", 12.0, "a.b", 1.79e18)))
    assert found.column("post_id") == ["1790000000000000001", str(10**30), "007", "12", "a.b"]
    assert "rounded by a spreadsheet" in found.reasons[6]


def test_a_made_id_never_changes_and_equal_rows_stay_two_posts():
    post = {"user": "ann", "tags": "dog", "lat": 1.5, "lon": 2, "date": "2020-01-02"}
    assert read_posts(post, post).column("post_id") == ["00dc8f11a5eb4b4a887c", "00dc8f11a5eb4b4a887c-2"]
    assert read_text("owner;hashtags;lat;lon;date\nann;#Dog;1,5;2;2 Jan 2020").column("post_id") == [
        "00dc8f11a5eb4b4a887c"
    ]


def test_counts_are_no_part_of_a_made_id():
    def made(**post):
        return read_posts(post).column("post_id")

    assert made(likes=1) == made(likes=2)
    assert made(likes=1, image="https://example.org/a.jpg") == made(
        likes=2, image="https://example.org/a.jpg"
    )


def test_private_posts_stay_out_even_of_the_rejected_rows():
    posts = (
        {"id": 1, "private": True},
        {"id": 2, "private": False},
        {"id": 3, "private": "yes", "image": ".."},
    )
    assert read_posts(*posts) == ([{"post_id": "2", "tags": []}], [])
    assert read_posts(*posts, private=True).column("post_id") == ["1", "2"]


def test_image_paths_stay_inside_the_input_unless_asked(tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    (folder / "link.jpg").symlink_to(tmp_path / "secret.jpg")
    images = ["a\\b.jpg", "https://example.org/c.jpg", "../d.jpg", f"file://{tmp_path}/in2/e.jpg", "link.jpg"]
    (folder / "posts.csv").write_text("image,tags\n" + "".join(f"{image},a\n" for image in images))
    found = read(folder / "posts.csv")
    assert found.column("image") == [f"{folder}/a/b.jpg", "https://example.org/c.jpg"]
    assert sorted(found.reasons) == [4, 5, 6]
    assert "--outside-images" in found.reasons[4]
    assert read(folder / "posts.csv", outside_images=True).column("image")[2] == f"{tmp_path}/d.jpg"


@pytest.mark.parametrize(
    "name",
    [
        "events-crisislex/posts.csv.gz",
        "flickr-dresden/posts.csv.gz",
        "ig-alt-2020/posts.csv.gz",
        "ig-profiles-2017/posts.csv.gz",
        "ig-search-2019/posts.csv.gz",
        "mirflickr/posts.csv.gz",
        "nuswide/posts.csv",
    ],
)
def test_real_sets_need_no_options(real_data, name):
    import pandas as pd

    table = pd.read_csv(real_data / name, dtype=str, keep_default_na=False)
    found = read(real_data / name)
    assert found.column("post_id") == list(table.post_id)
    typed = ([tag for tag in cell.split() if not re.match(r"\w+:\w+=", tag)] for cell in table.tags)
    assert found.column("tags") == [list(dict.fromkeys(map(normalise, tags))) for tags in typed]


@pytest.mark.parametrize(
    ("column", "closed", "opened"),
    [
        ("private", "1.0", "0.0"),
        ("Visibility", "direct", "unlisted"),
        ("ispublic", "0", "1"),
        ("user.is_private", "True", "NULL"),
    ],
)
def test_the_ways_of_marking_a_post_private(column, closed, opened):
    found = read_text(f"id,{column},tags\n1,{closed},a\n2,{opened},b\n")
    assert (found.column("post_id"), found.rejected) == (["2"], [])


def test_a_mark_of_privacy_that_is_not_understood_lets_nothing_of_the_row_in():
    found = read_text("id,private,tags\n1,WAHR,secret\n")
    assert found.posts == []
    [row] = found.rejected
    assert row.reason.startswith("private: 'WAHR' is neither true nor false") and row.text == ""


@pytest.mark.parametrize("empty", ["NULL", r"\N", "#N/A"])
def test_a_databases_empty_cell_is_no_id(empty):
    found = read_text("id,user,subject,image,tags\n" + "".join(f"{empty}," * 4 + f"{tag}\n" for tag in "ab"))
    assert len(set(found.column("post_id"))) == 2
    assert [set(post) for post in found.posts] == [{"post_id", "tags"}] * 2


def test_na_can_be_an_owner_but_no_post():
    found = read_text("id,user,tags\nNA,NA,a\nNA,NA,b\n")
    assert (len(set(found.column("post_id"))), found.column("user_id")) == (2, ["NA", "NA"])


def test_a_rounded_id_is_rejected_in_any_locale():
    found = read_text("id;tags\n1,79E+18;a\n2E+18;b\n12e34;c\n")
    assert (found.column("post_id"), sorted(found.reasons)) == (["12e34"], [2, 3])


@pytest.mark.parametrize(
    "written",
    [
        "Sat Mar 14 2020 10:30:00 GMT+0100",
        "Sat Mar 14 2020 10:30:00 GMT+0100 (Central European Standard Time)",
        "2020-03-14 11:30 UTC+2",
        "2020-03-14 10:30:00 +0100 CET",
        "2020-03-14T10:30:00+01:00[Europe/Paris]",
        "202003140930",
        "14.03.2020 9.30",
        "2020-03-14 09-30-00",
        "2020-03-14_09-30-00_UTC",
    ],
)
def test_other_clocks_and_named_offsets(written):
    assert read_posts({"date": written}).column("uploaded_at") == [datetime(2020, 3, 14, 9, 30, tzinfo=UTC)]


@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        ("('a', 'b c')", ["a", "b c"]),
        ("('a',)", ["a"]),
        ('c("a", "b c")', ["a", "b c"]),
        ("character(0)", []),
        ("set()", []),
        ("['a', None, nan, 'nan']", ["a", "nan"]),
        ('"b c", a', ["b c", "a"]),
        ("'a', 'b c'", ["a", "b c"]),
        ("a #b #c, apollo #11", ["a", "b", "c", "apollo #11"]),
        ("猫，犬", ["猫", "犬"]),
    ],
)
def test_lists_as_other_programs_print_them(cell, tags):
    assert read_posts({"tags": cell}).column("tags") == [tags]


def test_a_page_gives_all_its_lists_of_posts_and_a_post_not_its_replies():
    post = {"id": 1, "text": "#a", "likes": 1}
    page = {"users": [{"id": 9, "description": "me"}], "top": [post], "recent": [post | {"id": 2}]}
    assert read_text(json.dumps(page), "page.json").column("post_id") == ["1", "2"]
    with_replies = {"caption": "#dog", "children": [{"id": 1, "text": "nice"}]}
    assert read_text(json.dumps(with_replies), "post.json").column("tags") == [["dog"]]


def test_another_lake_in_the_folder_is_no_input(tmp_path):
    (tmp_path / "old-lake" / "_tagmill").mkdir(parents=True)
    for folder in (tmp_path, tmp_path / "old-lake"):
        (folder / "posts.csv").write_text("id,tags\n1,a\n")
    assert read(tmp_path).column("post_id") == ["1"]
