"""What each site's format holds besides ids and tags, and its traps."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote_plus

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagmill.errors import InputError
from tagmill.features.ingest.exports import instagram_account, yfcc
from tests.sources.exports.reading import CASES, edit_json
from tests.sources.reading import read as cleaned

YFCC = CASES / "yfcc_23/input/yfcc100m_dataset-0"
INSTAGRAM_POSTS = "your_instagram_activity/content/posts_2.json"


@pytest.mark.parametrize(
    ("case", "post_id", "place", "uploaded", "counts"),
    [
        ("yfcc_23", "9100000001", (58.9701, 5.7331), "2011-06-05 10:00", (None, None, None)),
        ("flickr_api", "93000000001", (48.1371, 11.5754), "2021-04-11 10:00", (1204, None, None)),
        ("flickr_api", "93000000002", (None, None), "2021-04-12 10:00", (0, None, None)),
        ("flickr_export", "94000000001", (-20.1338, -67.4891), "2018-09-01 10:00", (81, 2, 0)),
        ("flickr_export", "94000000002", (48.857, 2.3413), "2018-09-01 10:00", (81, 2, 0)),
        ("instagram_export", "17900000000000001", (44.4938, 11.3426), "2023-05-01 12:00", (None, None, None)),
        ("instaloader", "3100000000000000004", (None, None), "2023-06-04 12:00", (None, 12, 1)),
        ("x_api_v2", "1700000000000000001", (42.24, -8.72), "2023-09-01 08:00", (210, 4, 0)),
        ("x_account", "1700000000000000011", (None, None), "2023-09-01 08:00", (None, 4, None)),
        ("mastodon", "111000000000000001", (None, None), "2023-10-01 09:00", (None, 3, 0)),
    ],
)
def test_place_upload_time_and_counts(case, post_id, place, uploaded, counts):
    [post] = [post for post in cleaned(CASES / case / "input").posts if post["post_id"] == post_id]
    assert (post.get("latitude"), post.get("longitude")) == place
    assert post["uploaded_at"] == datetime.fromisoformat(uploaded).replace(tzinfo=UTC)
    assert tuple(map(post.get, ("views", "likes", "comments"))) == counts


def test_a_value_that_cannot_be_read_costs_only_itself_and_is_counted(copy_of, tagmill):
    root = copy_of("flickr_api")
    odd = {"datetaken": "last summer", "dateupload": "?!", "latitude": "north", "views": "many"}
    edit_json(root / "page_1.json", lambda page: page["photos"]["photo"][0].update(odd))
    printed = tagmill("ingest", root).out
    assert "Values left empty, as they cannot be read: 4;" in printed
    assert "Unreadable rows" not in printed


@pytest.mark.parametrize(
    ("case", "post_id", "text"),
    [
        ("yfcc_25", "9200000001", "Fair\nBig wheel"),
        ("flickr_api", "93000000001", "Tram stop\nRain & rails"),
        ("instagram_export", "17900000000000001", "Su per le scale 🌞\n#Caffè #città"),
        ("x_api_v2", "1700000000000000001", "🐚 Sand & shells #Beach #playa https://t.example/a1"),
        ("mastodon", "111000000000000001", "It's foggy #Fog\nand cold #Harbour\nmore later"),
    ],
)
def test_a_caption_loses_its_encoding_and_markup(case, post_id, text, read):
    assert read(CASES / case / "input").posts[post_id].text == text


@pytest.mark.parametrize(
    ("case", "file", "change"),
    [
        ("flickr_export", "photo_94000000001.json", lambda photo: photo.update(privacy="friend & family")),
        ("flickr_api", "page_1.json", lambda page: page["photos"]["photo"][0].update(ispublic=0)),
        ("mastodon", "statuses.json", lambda statuses: statuses[0].update(visibility="direct")),
        (
            "instaloader",
            "invented_owner/2023-06-01_12-00-00_UTC.json",
            lambda saved: saved["node"]["owner"].update(is_private=True),
        ),
    ],
)
def test_a_post_that_is_not_public_is_marked(case, file, change, read, copy_of):
    root = copy_of(case)
    edit_json(root / file, change)
    assert sum(post.private for post in read(root).posts.values()) == 1


def test_flickr_machine_tags_and_rough_dates_are_left_out(read, copy_of):
    page = copy_of("flickr_api") / "page_1.json"
    rough = {"tags": "tram geo:lat=48.1 16:9", "datetakengranularity": 6}
    edit_json(page, lambda page: page["photos"]["photo"][0].update(rough))
    post = read(page).posts["93000000001"]
    assert (post.tags, post.taken_at, post.licence) == (["tram", "16:9"], None, "Attribution License")


def test_a_failed_flickr_page_is_reported(read, tmp_path):
    (tmp_path / "page.json").write_text('{"stat": "fail", "code": 100, "message": "Invalid API Key"}')
    assert [row.reason for row in read(tmp_path).rejected] == [
        "Flickr answered with an error: Invalid API Key"
    ]


def test_a_flickr_export_finds_its_photos_in_other_zips(read, copy_of, tmp_path):
    data, photos, zips = copy_of("flickr_export"), tmp_path / "photos", tmp_path / "zips"
    photos.mkdir()
    for photo in data.glob("*.jpg"):
        shutil.move(photo, photos)
    (photos / "attic_94000000004.mov").touch()
    shutil.make_archive(zips / "7215_part1", "zip", data)
    shutil.make_archive(zips / "data-download-1", "zip", photos)
    posts = read(zips).posts
    assert sorted(posts) == ["94000000001", "94000000002", "94000000003"]  # the fourth is a video
    assert all(Path(post.image).is_file() for post in posts.values())


def test_an_instagram_export_finds_its_photos_in_other_zips_and_skips_messages(read, copy_of, tmp_path):
    root = copy_of("instagram_export")
    shutil.copytree(root / "media", root / "your_instagram_activity/messages")
    (root / "your_instagram_activity/messages/message_1.json").write_text("{}")
    shutil.make_archive(tmp_path / "zips/part1", "zip", root, "your_instagram_activity")
    shutil.make_archive(tmp_path / "zips/part2", "zip", root, "media")
    found = read(tmp_path / "zips")
    assert ([Path(post.image).is_file() for post in found.rows], found.unclaimed) == ([True] * 4, [])


def test_archived_instagram_posts_are_private(read, copy_of):
    posts = copy_of("instagram_export") / INSTAGRAM_POSTS
    archived = posts.with_name("archived_posts.json")
    archived.write_text(json.dumps({"ig_archived_post_media": json.loads(posts.read_text())}))
    assert [post.private for post in read(archived).rows] == [True]


def test_an_instagram_export_in_html_is_refused(read, tmp_path):
    (tmp_path / "your_instagram_activity/media").mkdir(parents=True)
    (tmp_path / "your_instagram_activity/media/posts_1.html").touch()
    with pytest.raises(InputError, match="in the format JSON"):
        read(tmp_path)


@pytest.mark.parametrize("uri", ["../secret.jpg", "/secret.jpg", "media/../../secret.jpg"])
def test_a_photo_outside_its_export_is_rejected(uri, read, copy_of):
    root = copy_of("instagram_export")
    edit_json(root / INSTAGRAM_POSTS, lambda posts: posts[0]["media"][0].update(uri=uri))
    found = read(root)
    assert len(found.posts) == 3
    assert "reaches outside" in found.rejected[0].reason


def test_a_link_out_of_an_export_is_no_photo(read, copy_of):
    root = copy_of("instagram_export")
    photo = root / "media/posts/202305/17900000000000005.jpg"
    photo.symlink_to(photo.rename(root.parent / "secret.jpg"))
    assert read(root).posts["17900000000000005"].image is None


@given(caption=st.text(min_size=1))
def test_any_instagram_caption_survives_its_escaping(caption, tmp_path_factory):
    file = tmp_path_factory.getbasetemp() / "posts_1.json"
    file.write_text(json.dumps([{"media": [{"uri": "1.jpg", "title": caption.encode().decode("latin-1")}]}]))
    assert [post.text for post in instagram_account.read(file, roots=[])] == [caption]


def test_instaloaders_folder_of_a_hashtag_is_a_subject_whatever_its_files_are_called(read, copy_of):
    root = copy_of("instaloader")
    folder = (root / "invented_owner").rename(root / "#canal")
    (folder / "2023-06-03_12-00-00_UTC.json.xz").rename(folder / "CsFixture03.json.xz")
    assert [post.subject for post in read(root).rows] == ["canal"] * 4


def test_mirflickr_tags_as_typed_are_read_where_they_are_alone(read, copy_of):
    root = copy_of("mirflickr")
    shutil.rmtree(root / "mirflickr/meta/tags")
    assert read(root).posts["10"].tags == ["Dog", "black & white"]


def test_the_keys_of_two_img2dataset_runs_stay_apart(read, copy_of, tmp_path):
    copy_of("img2dataset_parquet"), copy_of("img2dataset_webdataset")
    assert {"img2dataset_parquet/000000000", "img2dataset_webdataset/000000000"} < read(tmp_path).posts.keys()


def test_img2datasets_additional_columns_give_ids_owners_and_tags(read, copy_of):
    shard = copy_of("img2dataset_parquet") / "00000.parquet"
    table = pq.read_table(shard).slice(0, 1)
    for name, value in {"photo_id": 77, "owner": "ann", "keywords": "kite, red sky"}.items():
        table = table.append_column(name, pa.array([value]))
    pq.write_table(table, shard)
    post = read(shard).posts["77"]
    assert (post.user_id, [tag.strip() for tag in post.tags]) == ("ann", ["kite", "red sky"])


@given(size=st.integers(1, 2000))
def test_byte_ranges_of_any_size_give_each_yfcc_line_once(size):
    posts = [
        post for start in range(0, YFCC.stat().st_size, size) for post in yfcc.read_range(YFCC, start, size)
    ]
    assert [post.post_id for post in posts] == ["9100000001", "9100000002", "9100000004", "9100000005"]


@given(tags=st.lists(st.text(min_size=1), max_size=5))
def test_any_yfcc_tags_survive_their_encoding(tags, tmp_path_factory):
    cells = YFCC.read_text().splitlines()[0].split("\t")
    cells[8] = ",".join(map(quote_plus, tags))
    file = tmp_path_factory.getbasetemp() / "yfcc"
    file.write_text("\t".join(cells))
    assert [post.tags for post in yfcc.read(file)] == [tags]


def test_a_broken_yfcc_line_costs_only_itself(read, tmp_path):
    (tmp_path / "part.tsv").write_text("1\t2\t3\n" + YFCC.read_text())
    found = read(tmp_path)
    assert [(row.row, row.reason) for row in found.rejected] == [
        (1, "YFCC100M has 23 or 25 tab-separated columns, not 3")
    ]
    assert len(found.posts) == 4


@pytest.mark.parametrize("ending", ["jpg", "png", "webp"])
def test_img2datasets_photos_are_found_in_each_of_its_encodings(ending, read, copy_of):
    root = copy_of("img2dataset_parquet")
    (root / "00000").mkdir()
    (photo := root / f"00000/000000000.{ending}").touch()
    assert read(root).posts["000000000"].image == str(photo)


def test_flickrs_licences_of_2025_have_names(read, tmp_path):
    photos = [{"id": 1, "license": "11"}, {"id": 2, "license": "14"}]
    (tmp_path / "page.json").write_text(json.dumps({"photos": {"photo": photos}}))
    assert [post.licence for post in read(tmp_path).rows] == ["CC BY 4.0", "CC BY-NC 4.0"]
