"""Whose an Instagram export is, and whether the account is private. Its labels are translated."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from tagmill.features.ingest.exports.part import DAMAGE
from tagmill.features.ingest.exports.text import small

PROFILES = [  # the newest layout first
    f"{folder}/personal_information.json"
    for folder in ("personal_information/personal_information", "personal_information", "account_information")
]
# What Instagram calls the zip, in any language.
EXPORT_NAME = re.compile(r"instagram-([\w.]+)-\d{4}-\d\d-\d\d-\w{8}")

_USERNAME = (
    *("username", "benutzername", "gebruikersnaam", "nom d'utilisateur", "nom de profil", "nome utente"),
    *("nombre de usuario", "nome de usuário", "nome de utilizador", "nazwa użytkownika", "användarnamn"),
    *("kullanıcı adı", "nama pengguna", "имя пользователя", "ユーザーネーム", "사용자 이름"),
)
_OTHER_ENGLISH = {"username", "name", "email", "phone number", "phone confirmed", "bio", "website", "gender"}
_BYTES_OF_A_LETTER = re.compile(r"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xf4][\x80-\xbf]{2,3}")


class Account(NamedTuple):
    owner: str | None = None
    private: bool | None = False  # None where the profile may say so, in words that are not understood


class Field(Struct):
    value: Any = ""


class User(Struct):
    string_map_data: dict[str, Field]


class Profile(Struct):
    profile_user: list[User]


def find_account(root: Path, others: Sequence[Path]) -> Account:
    """By the profile under `root` or else, as an export can come in several zips, under the `others`."""
    named = _named_owner(root)
    related = [other for other in others if not named or _named_owner(other) in (named, None)]
    accounts = _read_profiles([root]) or _read_profiles(related)
    owners, privacy = {account.owner for account in accounts}, {account.private for account in accounts}
    owner = owners.pop() if len(owners) == 1 else None
    return Account(owner or named, True in privacy or (None if None in privacy else False))


def unescaped(text: str) -> str:
    """Instagram writes each byte of UTF-8 as a character of its own."""
    return _BYTES_OF_A_LETTER.sub(lambda found: found[0].encode("latin-1").decode(errors="replace"), text)


def _named_owner(root: Path) -> str | None:
    return next(
        (found[1] for folder in (root, root.parent) if (found := EXPORT_NAME.match(folder.name))), None
    )


def _read_profiles(roots: Sequence[Path]) -> list[Account]:
    return [_read_profile(root / name) for root in roots for name in PROFILES if (root / name).is_file()]


def _read_profile(file: Path) -> Account:
    try:
        users = msgspec.json.decode(small(file).read_text("utf-8-sig"), type=Profile).profile_user
    except DAMAGE:
        return Account(private=None)
    fields = {
        unescaped(label).lower().replace("’", "'"): str(field.value)
        for user in users
        for label, field in user.string_map_data.items()
    }
    owner = next(filter(None, map(fields.get, _USERNAME)), None)
    if fields.keys() <= _OTHER_ENGLISH:
        return Account(owner)
    return Account(owner, {"true": True, "false": False}.get(fields.get("private account", "").lower()))
