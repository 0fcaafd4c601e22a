import json
import shutil
from pathlib import Path

import pytest

from tagmill.errors import InputError
from tests.sources.exports.reading import edit_json
from tests.sources.reading import read as cleaned
from tests.sources.reading import read_text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "toots.json",
            '[{"id": 1, "content": "secret", "spoiler_text": "", "visibility": "direct", "tags": 3}]',
        ),
        ("outbox.json", '{"orderedItems": [{"object": {"attributedTo": "ann", "content": "secret", "to'),
        ("photo_1.json", '{"id": 1, "name": "secret", "date_imported": 1, "tags": 3, "privacy": "private"}'),
        ("archived_posts.json", '[{"title": "secret", "creation_timestamp": 1, "media": []}]'),
    ],
)
def test_an_unreadable_private_post_is_reported_without_its_text(name, content):
    found = read_text(content, name)
    assert (found.posts, [row.text for row in found.rejected]) == ([], [""])


@pytest.mark.parametrize(("value", "private"), [("True", True), ("False", False)])
def test_a_private_instagram_account_has_private_posts(value, private, read, copy_of):
    root = copy_of("instagram_export")
    (folder := root / "personal_information/personal_information").mkdir(parents=True)
    profile = {"string_map_data": {"Private Account": {"href": "", "value": value, "timestamp": 0}}}
    (folder / "personal_information.json").write_text(json.dumps({"profile_user": [profile]}, indent=2))
    assert {post.private for post in read(root).rows} == {private}


@pytest.mark.parametrize(
    ("actions", "private"),
    [
        ({}, False),
        ({2024: "Protect", 2023: "Unprotect"}, True),
        ({2023: "Protect", 2024: "Unprotect"}, False),
    ],
)
def test_an_x_account_is_private_if_it_was_last_protected(actions, private, read, copy_of):
    root = copy_of("x_account")
    changes = [
        {"protectedHistory": {"protectedAt": f"{year}-01-02T03:04:05.000Z", "action": action}}
        for year, action in actions.items()
    ]
    (root / "data/protected-history.js").write_text(
        f"window.YTD.protected_history.part0 = {json.dumps(changes)}"
    )
    assert {post.private for post in read(root).posts.values()} == {private}


def write_profile(root, fields):
    """With each byte of a label as a character, as Instagram writes it."""
    labelled = {label.encode().decode("latin-1"): {"value": value} for label, value in fields.items()}
    file = root / "personal_information/personal_information/personal_information.json"
    file.write_text(json.dumps({"profile_user": [{"string_map_data": labelled}]}))


@pytest.mark.parametrize(
    "fields",
    [
        {"Benutzername": "ann", "Privates Konto": "True"},
        {"Nome de usuário": "ann", "Conta privada": "Falso"},
        {"Username": "ann", "Private Account": "Wahr"},
    ],
)
def test_a_privacy_field_in_another_language_is_refused_until_an_option_settles_it(fields, copy_of):
    write_profile(root := copy_of("instagram_posts_json"), fields)
    with pytest.raises(InputError, match=r"not say in English .* --public .* --private"):
        cleaned(root)
    assert cleaned(root, public=True).column("user_id") == ["ann"]
    assert cleaned(root, private=True).column("user_id") == ["ann"]


def test_public_does_not_beat_an_export_that_says_private(copy_of):
    write_profile(root := copy_of("instagram_posts_json"), {"Username": "ann", "Private Account": "True"})
    assert cleaned(root, public=True).posts == []


def test_each_zip_of_an_export_gets_its_own_accounts_owner_and_privacy(read, copy_of, tmp_path):
    root = copy_of("instagram_posts_json")
    for owner, private in ("ann", "False"), ("bob", "True"):
        write_profile(root, {"Private Account": private})
        for part, folder in enumerate(["personal_information", "your_instagram_activity", "media"]):
            shutil.make_archive(
                tmp_path / f"zips/instagram-{owner}-2026-01-02-abcdefg{part}", "zip", root, folder
            )
    found = read(tmp_path / "zips")
    assert [(post.user_id, post.private) for post in found.rows] == [("ann", False), ("bob", True)]


def test_an_instagram_draft_is_private(read, copy_of):
    posts = (root := copy_of("instagram_posts_json")) / "your_instagram_activity/media/posts.json"
    edit_json(posts, lambda posts: posts[0]["label_values"][2].update(value="False"))
    assert [post.private for post in read(root).rows] == [True]


@pytest.mark.parametrize(
    ("case", "posts"),
    [
        ("instagram_posts_json", "posts.json"),
        ("x_account", "tweets*.js"),
        ("mastodon_account", "outbox.json"),
    ],
)
def test_an_export_without_its_posts_gives_no_messages_or_stories(case, posts, read, copy_of):
    root = copy_of(case)
    for file in list(root.rglob(posts)):
        file.unlink()
    for actor in root.glob("actor.json"):
        actor.write_text('{"@context": "https://www.w3.org/ns/activitystreams"}')
    for chat in root.glob("*/messages/inbox/*"):
        (chat / "sent.csv").write_text("id,tags\n1,secret\n")
        shutil.make_archive(chat / "sent", "zip", chat / "photos")
    found = read(root)
    assert (found.rows, found.unclaimed) == ([], [])


def test_flickrs_photos_without_their_data_are_refused(copy_of, tmp_path):
    photo = next(Path(copy_of("instagram_posts_json")).rglob("*.jpg"))
    (folder := tmp_path / "flickr/data-download-1").mkdir(parents=True)
    shutil.copy(photo, folder / "dog_94000000001_o.jpg")
    with pytest.raises(InputError, match="lack the account's data zip"):
        cleaned(folder.parent)
    assert len(cleaned(folder.parent, public=True).posts) == 1


def test_a_flickr_photo_without_a_page_has_the_accounts_owner(read, tmp_path):
    (tmp_path / "photo_1.json").write_text('{"id": 1, "date_imported": "2020-01-02 03:04:05"}')
    (tmp_path / "account_profile.json").write_text('{"nsid": "12@N01"}')
    assert [post.user_id for post in read(tmp_path).rows] == ["12@N01"]
