"""Columns chosen by names and values, nested JSON, rows of single tags, and what ingest says of them."""

import json
from datetime import UTC, datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from tagmill.errors import InputError
from tagmill.lake.tables import POSTS, RUNS
from tests.sources.reading import read, read_text
from tests.sources.test_formats import write_workbook

PHOTO = "https://cdn.example.invalid/a.jpg"
UNNAMED = {
    "Beschreibung": ["Am See #Schwan", "Kein Wort"],
    "Datum": ["2020-03-04 05:06:00", "2020-05-04 05:06:00"],
    "Seite": ["https://www.instagram.com/p/a/", "https://www.instagram.com/p/b/"],
    "profile_pic": ["https://cdn.example.invalid/me.jpg"] * 2,
    "Bild": [PHOTO, PHOTO],
    "Number of likes": [3, 4],
}


def read_json(value, **options):
    return read_text(json.dumps(value), "posts.json", **options)


def tags_by_id(lake):
    return {post["post_id"]: post["tags"] for post in lake.load(POSTS).to_pylist()}


@pytest.mark.parametrize("ending", ["csv", "json", "jsonl", "parquet", "xlsx"])
def test_values_show_what_columns_with_unknown_names_hold(ending, tmp_path):
    path, table = tmp_path / f"posts.{ending}", pa.table(UNNAMED)
    rows = [list(UNNAMED), *zip(*UNNAMED.values(), strict=True)]
    match ending:
        case "csv":
            path.write_text("\n".join(",".join(map(str, row)) for row in rows))
        case "json":
            path.write_text(json.dumps({"result": {"list": table.to_pylist()}}))
        case "jsonl":
            path.write_text("\n".join(map(json.dumps, table.to_pylist())))
        case "parquet":
            pq.write_table(table, path)
        case "xlsx":
            write_workbook(path, Posts={(number, 0): row for number, row in enumerate(rows)})
    first, second = read(path).posts
    assert (first["tags"], first["image"], first["likes"], second["tags"]) == (["schwan"], PHOTO, 3, [])
    assert first["uploaded_at"] == datetime(2020, 3, 4, 5, 6, tzinfo=UTC)


def test_a_file_without_a_header_is_refused_and_does_not_lose_its_first_row():
    with pytest.raises(InputError, match="no column holds tags"):
        read_text("1,At the lake #swan\n2,Up the hill #fog\n")


def test_a_likely_name_needs_values_that_suit_it():
    [post] = read_text("id,tags,time,like,post_likes\n1,a,10:30,true,many\n").posts
    assert post == {"post_id": "1", "tags": ["a"]}


def test_alt_text_loses_to_the_caption_even_without_hashtags():
    found = read_text("caption,description\nMay be an image of a dog,Our Rex\n")
    assert found.column("text") == ["Our Rex"]


def test_the_time_of_the_scrape_is_not_the_posts():
    found = read_text(
        "tags,timestamp,when\na,2021-06-30T10:00:00,2020-01-02\nb,2021-06-30T10:00:02,2019-01-02\n"
    )
    assert found.column("uploaded_at") == [datetime(2020, 1, 2, tzinfo=UTC), datetime(2019, 1, 2, tzinfo=UTC)]


def test_an_empty_size_falls_back_on_the_next_largest():
    found = read_text(f"tags,url_m,url_o\na,{PHOTO}?m,{PHOTO}?o\nb,{PHOTO}?m,NA\n")
    assert found.column("image") == [f"{PHOTO}?o", f"{PHOTO}?m"]


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("id,words,cursor\n1,sea sky sun sand,QVFD12x\n", "tags=words"),
        ("id,story,token\n1,We went to the sea.,QVFD12x\n", "text=story"),
        ("id,alt\n1,Je to tu dobre...\n", "text=alt"),
        ("id,size\n1,12\n", "tags=NAME or --column text=NAME"),
    ],
)
def test_the_hint_names_the_likeliest_column_and_its_field(text, hint):
    with pytest.raises(InputError, match=f"Name it with --column {hint}\\.$"):
        read_text(text)


def test_a_scrapers_error_is_no_post():
    found = read_text("description,username,error\n#a,ann,\n,bo,Profile not found\n")
    assert (found.column("user_id"), found.reasons) == (
        ["ann"],
        {3: "the scraper's error: Profile not found"},
    )


NODE = {"id": "1", "edge_media_to_caption": {"edges": [{"node": {"text": "#a"}}]}}
POST = {"id": "1", "caption": "#a", "latestComments": [{"id": "8", "text": "#b"}]}


def profiles(private):
    about = {"id": "7", "username": "ann", "biography": "#me", "is_private": private}
    return [
        about | {"posts": [POST]},
        [about | {"latestPosts": [POST]}, about | {"id": "9", "latestPosts": []}],
        {"user": about, "items": [POST]},
        {"users": [about | {"posts": [POST]}]},
        {"core": {"user_results": {"result": {"legacy": about}}}, "legacy": POST | {"likes": None}},
        {"GraphImages": [NODE], "GraphProfileInfo": {"info": about, "username": "ann"}},
        {"graphql": {"user": about | {"edge_owner_to_timeline_media": {"edges": [{"node": NODE}]}}}},
    ]


@pytest.mark.parametrize("profile", profiles(False))
def test_posts_inherit_their_profiles_owner(profile):
    assert read_json(profile) == ([{"post_id": "1", "user_id": "7", "text": "#a", "tags": ["a"]}], [])


@pytest.mark.parametrize(
    "profile",
    [
        *profiles(True),
        {"private": "yes", "posts": [POST | {"private": False}]},
        {"private": True, "edges": [{"private": False, "node": POST}]},
    ],
)
def test_a_private_profiles_posts_stay_out(profile, tmp_path):
    assert read_json(profile) == ([], [])
    assert read_json(profile, private=True).column("post_id") == ["1"]
    (tmp_path / "ann.json").write_text(json.dumps(profile))
    assert read(tmp_path) == ([], [])


def test_a_profiles_unreadable_privacy_rejects_its_posts():
    found = read_json({"username": "ann", "private": "WAHR", "posts": [POST]})
    assert (found.posts, [row.text for row in found.rejected]) == ([], [""])


@pytest.mark.parametrize(
    "value",
    [
        {"a": {"b": {"c": [POST, POST | {"id": "2"}]}}},
        {"x1": POST, "x2": POST | {"id": "2"}},
        {"feed": [{"post": POST, "reply": {"parent": POST | {"id": "5"}}}, {"post": POST | {"id": "2"}}]},
        {"days": [{"day": 1, "found": [POST]}, {"day": 2, "found": [POST | {"id": "2"}]}]},
    ],
)
def test_posts_are_found_at_any_depth(value):
    found = read_json(value)
    assert (found.column("post_id"), found.column("tags")) == (["1", "2"], [["a"], ["a"]])


def test_other_lists_of_a_page_or_a_post_are_no_posts():
    page = {"id": "70", "postsCount": 1, "topPosts": [POST], "albums": [{"id": "4", "title": "Trip"}]}
    assert read_json(page).posts == [{"post_id": "1", "text": "#a", "tags": ["a"]}]
    post = {"id": "1", "desc": "Hi #a", "stats": {"commentCount": 2}, "topics": [{"id": "3", "title": "a"}]}
    assert read_json(post).posts == [{"post_id": "1", "text": "Hi #a", "tags": ["a"], "comments": 2}]


def test_a_named_column_is_reached_at_any_depth(tmp_path):
    post = {"id": 1, "a": {"b": {"kw": ["x y"], "n": [{"v": 1}, {"v": 2}]}}}
    columns = {"tags": "a.b.kw", "likes": "a.b.n.1.v", "subject": "topic"}
    found = read_json({"topic": "sea", "rows": [post]}, columns=columns)
    assert found.posts == [{"post_id": "1", "subject": "sea", "tags": ["x y"], "likes": 2}]
    pq.write_table(pa.Table.from_pylist([post]), tmp_path / "posts.parquet")
    assert read(tmp_path, columns={"tags": "a.b.kw"}).column("tags") == [["x y"]]


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("post_id,hashtags\n1,a\n2,new york\n1,#b\n", {"1": ["a", "b"], "2": ["new york"]}),
        ("post_id,hashtags\n1,a\n2,#c #d\n1,b\n", {"1": ["b"], "2": ["c", "d"]}),
        ("post_id,likes,hashtags\n1,3,a\n1,4,b\n", {"1": ["b"]}),
    ],
)
def test_repeated_ids_are_a_row_for_each_tag_only_where_all_else_agrees(text, tags, tagmill, lake, tmp_path):
    (tmp_path / "posts.csv").write_text(text)
    assert tagmill("ingest", tmp_path / "posts.csv").status == 0
    assert tags_by_id(lake) == tags


@pytest.mark.parametrize("caption", ["", ",caption"])
def test_posts_and_keywords_in_two_files(caption, tagmill, lake, tmp_path):
    (folder := tmp_path / "in").mkdir()
    (folder / "keywords.csv").write_text("photo_id,keyword\n" + "".join(f"{n},a\n{n},b c\n" for n in "123"))
    (folder / "colors.csv").write_text("photo_id,hex,keyword\n1,FF0000,red\n")
    rows = "".join(f"{n},ann{caption and ',Nice #x'}\n" for n in "123")
    (folder / "photos.csv").write_text(f"photo_id,photographer{caption}\n{rows}")
    for given in ([folder], [folder / "photos.csv", folder / "keywords.csv"]):
        assert tagmill("ingest", *given).status == 0
        assert tags_by_id(lake) == {n: ["a", "b c"] for n in "123"}
        assert lake.load(POSTS)["user_id"].to_pylist() == ["ann"] * 3


def test_single_tags_in_a_folder_do_not_replace_the_posts_own(tmp_path):
    (tmp_path / "posts.csv").write_text("post_id,tags\n1,a b\n")
    (tmp_path / "checked.csv").write_text("post_id,tag\n1,c\n")
    found = read(tmp_path)
    assert (found.column("tags"), len(found.rejected)) == ([["a", "b"]], 1)


SHOWN = "id,post_caption,like_num,private,mood\n1,Secret #x,9,yes,sad\n2,Rex #dog #park,3,no,glad\n"
UNDERSTOOD = [
    "Columns of posts.csv:",
    "post_id from id 2",
    "text from post_caption Rex #dog #park",
    "tags from the hashtags in post_caption dog, park",
    "likes from like_num 3",
    "private from private",
    "Not read: mood",
]


def test_ingest_says_what_it_understood_and_stores_no_example(tagmill, lake, tmp_path):
    (tmp_path / "posts.csv").write_text(SHOWN)
    lines = [" ".join(line.split()) for line in tagmill("ingest", tmp_path / "posts.csv").out.splitlines()]
    assert lines[-len(UNDERSTOOD) :] == UNDERSTOOD
    assert "Rex" not in str(lake.load(RUNS).to_pylist())


def test_a_dry_run_shows_the_first_posts_and_writes_nothing(tagmill, lake, tmp_path):
    (tmp_path / "posts.csv").write_text(SHOWN + "".join(f"{n},#a,,,\n" for n in range(3, 30)))
    printed = tagmill("ingest", tmp_path / "posts.csv", "--dry-run", "--format", "json")
    assert printed.rows[0] == {"post_id": "2", "text": "Rex #dog #park", "tags": ["dog", "park"], "likes": 3}
    assert [post["post_id"] for post in printed.rows] == [str(n) for n in range(2, 12)]
    assert [" ".join(line.split()) for line in printed.err.splitlines()][: len(UNDERSTOOD)] == UNDERSTOOD
    assert not lake.root.exists()


def test_exiftools_table_gives_the_photo_with_its_folder():
    [post] = read_text('SourceFile,FileName,Keywords\nwalks/a.jpg,a.jpg,"heron, reeds"\n').posts
    assert post["image"].endswith("/walks/a.jpg")


def test_impressions_are_views_where_there_are_no_others():
    assert read_text("Impressions,Caption\n90,A #heron\n").column("views") == [90]
    assert read_text("Impressions,Views,Caption\n90,7,A #heron\n").column("views") == [7]


def test_tumblrs_posts_have_the_time_in_utc_and_no_markup():
    times = {"date-gmt": "2012-05-03 09:16:30 GMT", "date": "Thu, 03 May 2012 03:16:30"}
    captions = ["<p>Reeds &amp; a <b>heron</b>.</p>", "I <3 <b> and &amp;"]
    posts = [{"id": text, **times, "photo-caption": text, "tags": ["bird"]} for text in captions]
    found = read_json({"tumblelog": {"name": "ann"}, "posts": posts})
    assert found.column("text") == ["Reeds & a heron.", "I <3 <b> and &amp;"]
    assert found.column("uploaded_at") == [datetime(2012, 5, 3, 9, 16, 30, tzinfo=UTC)] * 2


def test_the_hashtag_that_was_searched_is_the_subject_but_a_posts_own_is_not():
    def subjects(rows):
        return read_text("id,text,hash_tag\n" + "".join(rows)).column("subject")

    searched = ["heron"] * 5 + ["owl"] * 5
    rows = [f"{n},Day {n} #{tag} #bird,{tag}\n" for n, tag in enumerate(searched)]
    assert subjects(rows) == searched
    assert not any(subjects(f"{n},Day {n} #a{n} #bird,a{n}\n" for n in range(10)))
    assert not any(subjects(f"{n},Day {n} #owl #bird,{tag}\n" for n in range(10) for tag in ("owl", "bird")))


@pytest.mark.parametrize("name", ["caption", "captions", "Texte"])
def test_a_caption_that_is_a_list_of_texts(name):
    texts = ["It's up\n#hill", "and down #dale"]
    for found in (
        read_text(f'id,{name}\n1,"{str(texts).replace(chr(34), 2 * chr(34))}"\n2,[]\n'),
        read_json([{"id": 1, name: texts, "likes": 1}, {"id": 2, name: [], "likes": 1}]),
    ):
        assert found.column("text") == ["It's up\n#hill\nand down #dale", None]
        assert found.column("tags") == [["hill", "dale"], []]


def test_values_show_what_a_delta_tables_columns_hold(spark, tagmill, lake, tmp_path):
    table = pa.table(UNNAMED | {"stats": [{"all": {"n": 7}}] * 2})
    write_deltalake(tmp_path / "given", table)
    given = (tmp_path / "given", "--column", "views=stats.all.n")
    first = tagmill("ingest", *given, "--dry-run", "--format", "json").rows[0]
    assert (first["tags"], first["image"], first["views"]) == (["schwan"], PHOTO, 7)
    assert not lake.root.exists()
    assert "Not read: Seite, profile_pic" in tagmill("ingest", *given).out
    assert tags_by_id(lake)[first["post_id"]] == ["schwan"]


def test_an_item_of_a_list_may_have_several_hashtags():
    assert read_json([{"tags": ["#dog #park", "c#", "#sea"]}]).column("tags") == [
        ["dog", "park", "c#", "sea"]
    ]


def test_blueskys_further_tags_follow_those_in_the_text():
    post = {"uri": "at://a/1", "cid": "b", "record": {"text": "Hi #robin", "tags": ["birds"]}}
    post |= {"author": {"did": "a"}, "likeCount": 2}
    assert read_json({"feed": [{"post": post}]}).column("tags") == [["robin", "birds"]]


def test_gallery_dl_on_instagram_and_on_flickr():
    tool = {"category": "site", "subcategory": "user", "extension": "jpg"}
    post = tool | {"post_shortcode": "a", "description": "#zoo #हिन्दी", "tags": ["#zoo", "#ह"]}
    assert read_json(post).column("tags") == [["zoo", "हिन्दी"]]
    photo = tool | {"tags": ["fox"], "dates": {"taken": "2019-12-30 09:00:00"}}
    found = read_json([photo | {"id": shown, "visibility": {"ispublic": shown}} for shown in (0, 1)])
    assert found.posts == [{"post_id": "1", "tags": ["fox"], "taken_at": datetime(2019, 12, 30, 9)}]


def test_the_title_of_a_collection_is_no_caption():
    with pytest.raises(InputError, match="no column holds tags"):
        read_text("photo_id,collection_id,collection_title\na,1,My best #mood\n")


def test_a_dry_run_counts_the_values_that_cannot_be_read(tagmill, tmp_path):
    (tmp_path / "posts.csv").write_text("tags,likes\na,many\n")
    assert "Unreadable likes: 1," in tagmill("ingest", tmp_path / "posts.csv", "--dry-run").out


@pytest.mark.parametrize("orient", ["list", "columns", "split", "index", "records", "table"])
def test_a_table_as_pandas_saves_it_in_json(orient):
    frame = pd.DataFrame({"id": ["a", "b"], "caption": ["Up #hill", "#dale"], "likes": [1, 2]})
    text = json.dumps(frame.to_dict("list")) if orient == "list" else frame.to_json(orient=orient)
    found = read_text(text, "posts.json")
    assert (found.column("post_id"), found.column("tags")) == (["a", "b"], [["hill"], ["dale"]])


def test_lists_of_one_length_in_a_post_are_no_columns():
    assert read_json({"tags": ["a", "b"], "images": [PHOTO, PHOTO]}).column("tags") == [["a", "b"]]


def test_a_null_among_pages_is_no_row():
    assert read_json([None, {"data": [POST]}]) == ([{"post_id": "1", "text": "#a", "tags": ["a"]}], [])


def test_a_video_gives_its_thumbnail_or_no_image():
    video = "https://cdn.example.invalid/a.mp4?x=1"
    rows = f"caption,media_url,thumbnail_url\n#a,{video},{PHOTO}?small\n#b,{PHOTO},\n#c,{video},\n"
    assert read_text(rows).column("image") == [f"{PHOTO}?small", PHOTO, None]
    assert read_text(f"caption,media_url\n#a,{video}\n").column("image") == [None]


def test_of_several_photos_in_a_cell_the_first_is_the_image():
    cells = [f"{PHOTO};{PHOTO}?2", f"{PHOTO}?1, {PHOTO}?2", f"{PHOTO},w_100", "Video"]
    found = read_text("tags,image\n" + "".join(f'a,"{cell}"\n' for cell in cells))
    assert found.column("image") == [PHOTO, f"{PHOTO}?1", f"{PHOTO},w_100", None]


def test_plain_names_in_other_languages_count_where_the_values_suit():
    [post] = read_text("Etiquetas;Comentários;Curtidas;Data\nmar, sol;['Boa'];1.203;13/11/2024\n").posts
    assert (post["tags"], post["likes"], "comments" in post) == (["mar", "sol"], 1203, False)
    assert post["uploaded_at"] == datetime(2024, 11, 13, tzinfo=UTC)


DOG, CAT = {"id": "1", "caption": "Rex #dog"}, {"id": "2", "caption": "A #cat"}


@pytest.mark.parametrize(
    "value",
    [
        {"kind": "Listing", "data": {"children": [{"kind": "t3", "data": post} for post in (DOG, CAT)]}},
        {"name": "all", "children": [{"name": "2020", "children": [DOG]}, {"children": []}, CAT]},
        {"id": "f", "title": "Pets", "children": [DOG, CAT]},
    ],
)
def test_the_children_of_a_listing_or_a_folder_are_posts(value):
    found = read_json(value)
    assert (found.column("tags"), found.rejected) == ([["dog"], ["cat"]], [])


def test_the_children_of_a_post_are_its_parts_or_replies():
    carousel = {"id": "3", "children": [{"id": "31", "media_url": PHOTO}]}
    thread = {"text": "Hello", "children": [{"text": "Nice #reply"}]}
    assert read_json([DOG, carousel, thread]).column("tags") == [["dog"], [], []]
    assert read_json([DOG, carousel]).column("post_id") == ["1", "3"]


def test_a_cell_of_links_gives_a_tag_for_each():
    cells = [
        '<a href="/t/1">#dog</a> <a href="/t/2">#park</a>',
        '<a href="/t/3">new york</a>, <a href="">b&amp;w</a>',
    ]
    assert read_json([{"tags": cell} for cell in cells]).column("tags") == [
        ["dog", "park"],
        ["new york", "b&w"],
    ]


def test_a_captions_links_to_tags_count_as_hashtags_and_other_markup_stays_text():
    html = '<b style="color:#ff0000">Rex</b> <a href="/x">#<i>dog</i></a> '
    html += '<a href="/tags/a">new york</a> <a href="/me">me</a>'
    typed = 'Write <a href="/me">me</a> #html'
    found = read_json([{"caption": html}, {"caption": html, "tags": ["own"]}, {"caption": typed}])
    assert found.column("tags") == [["dog", "new york"], ["own"], ["html"]]
    assert found.column("text") == ["Rex #dog new york me"] * 2 + [typed]


def test_a_databases_own_user_and_time_give_way_to_the_posts():
    rows = [f"1,{name},#a b,2021-0{month}-01 10:00:00 UTC,1500000000" for month, name in enumerate("xyz", 1)]
    found = read_text("\n".join(["user_id,username,caption,created_at,taken_at_timestamp", *rows]))
    assert found.column("user_id") == ["x", "y", "z"]
    assert set(found.column("uploaded_at")) == {datetime(2017, 7, 14, 2, 40, tzinfo=UTC)}


def test_a_new_name_an_older_account_and_a_bare_date_change_no_column():
    rows = [f"1,{name},#a b,2021-01-01 10:00:00,2021-01-01,2010-01-01" for name in "xy"]
    found = read_text("\n".join(["user_id,username,caption,created_at,post_date,user_created_at", *rows]))
    assert found.column("user_id") == ["1", "1"]
    assert set(found.column("uploaded_at")) == {datetime(2021, 1, 1, 10, tzinfo=UTC)}


@pytest.mark.parametrize("people", [[], [{"user": {"pk": "7", "username": "bo"}, "x": 0.5, "y": 0.5}]])
def test_the_people_tagged_on_instagram_are_no_tags(people):
    post = {"pk": "3", "code": "Ba", "taken_at": 1500000000, "caption_text": "Rex #dog", "usertags": people}
    assert read_json([post]).column("tags") == [["dog"]]


@pytest.mark.parametrize(
    "private",
    [
        {"privateItem": True},
        {"authorMeta": {"privateAccount": True}},
        {"screen_name": "bo", "protected": True},
    ],
)
def test_private_posts_of_tiktok_and_of_tables_of_tweets_stay_out(private):
    assert read_json([DOG | {"protected": True}, CAT | private]).column("post_id") == ["1"]


def test_a_written_list_of_photos_gives_the_first():
    found = read_text(f"""caption,photos\n#a b,"['{PHOTO}', '{PHOTO}?2']"\n#c d,[]\n""")
    assert found.column("image") == [PHOTO, None]


@pytest.mark.parametrize("cells", [("2", "1"), ("True", "False"), ("@ann @bo", "@cy"), ("7;12", "[3]")])
def test_a_column_of_hashtags_with_no_word_in_it_gives_way_to_the_caption(cells):
    text = "hashtags,caption\n{},Rex #dog #park\n{},Tom #cat\n".format(*cells)
    assert read_text(text).column("tags") == [["dog", "park"], ["cat"]]


def test_numbers_are_tags_beside_words_without_a_caption_or_when_named():
    assert read_text("tags,caption\n2020,A #b\nsea,C #d\n").column("tags") == [["2020"], ["sea"]]
    assert read_text("tags,views\n2020,1\n2021,2\n").column("tags") == [["2020"], ["2021"]]
    named = read_text("tags,caption\n2020,A #b\n2021,C #d\n", columns={"tags": "tags"})
    assert named.column("tags") == [["2020"], ["2021"]]


def test_the_hits_of_elasticsearch_are_posts():
    documents = [DOG, CAT, {"id": "3", "caption": "#fox", "private": True}]
    hits = [{"_index": "posts", "_id": "x", "_score": 1.0, "_source": post} for post in documents]
    found = read_json({"took": 3, "hits": {"total": {"value": 3}, "hits": hits}})
    assert (found.column("post_id"), found.column("tags")) == (["1", "2"], [["dog"], ["cat"]])
    lines = read_text("\n".join(map(json.dumps, hits)), "dump.jsonl")
    assert lines.column("tags") == [["dog"], ["cat"]]


def test_the_uploader_is_the_owner_and_its_id_beats_its_name():
    assert read_text("tags,uploader\ndog,Ann\n").column("user_id") == ["Ann"]
    assert read_text("tags,uploader,uploader_id\ndog,Ann,a7\n").column("user_id") == ["a7"]
