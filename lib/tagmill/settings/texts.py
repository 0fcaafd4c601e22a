"""The text files that settings name. They are read once, with the settings, and a lake keeps a copy."""

import re
from pathlib import Path

from tagmill.decoding import decode_text
from tagmill.errors import InputError
from tagmill.locations import locate

REFERENCE = "topics.reference"  # a folder of SUBJECT.txt; the others are single files
TEXT_SETTINGS = ("words.stop", "words.keep", "words.compounds", "words.synonyms", REFERENCE)

Texts = dict[str, str]  # a folder's texts by the files' stems, or one file's text under ""


def read_texts(name: str, where: str) -> Texts | None:
    """The contents of the file or folder that a setting names, or None if it is not there."""
    if not (path := locate(where)).exists():
        return None
    if name != REFERENCE:
        return {"": read_text(path)}
    if not (files := sorted(file for file in path.glob("*") if file.suffix.lower() == ".txt")):
        raise InputError(f"{path} holds no reference text. Give a folder of SUBJECT.txt files.")
    return {file.stem: read_text(file) for file in files}


def require_texts(name: str, where: str) -> Texts:
    if (texts := read_texts(name, where)) is None:
        raise InputError(f"{where}: no such file or folder. Correct the setting {name}.")
    return texts


def read_text(path: Path) -> str:
    try:
        text = decode_text(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    if "\0" in text:  # a workbook, for instance
        raise InputError(f"{path} is not plain text. Save it as UTF-8 text.")
    if "\ufffd" in text:
        raise InputError(f"{path} is damaged or cut short. Save it again.")
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
