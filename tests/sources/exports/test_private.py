import json

import pytest

from tests.sources.reading import read_text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "toots.json",
            '[{"id": 1, "content": "secret", "spoiler_text": "", "visibility": "direct", "tags": 3}]',
        ),
        ("outbox.json", '{"orderedItems": [{"object": {"attributedTo": "ann", "content": "secret", "to'),
        ("photo_1.json", '{"id": 1, "name": "secret", "date_imported": "03/04/2020", "privacy": "private"}'),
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
