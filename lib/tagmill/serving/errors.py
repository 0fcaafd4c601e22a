"""Errors with an HTTP status. Any other `InputError` is a 400."""

import re

from msgspec import ValidationError

from tagmill.errors import InputError

FAILED = "The server failed. Its log says why."

# msgspec's messages, which speak of Python's types, and what each says of the field that it is about.
_FAULTS = {
    r"Expected `str` of length <= (\d+)": r"{} is too long: it may have \1 characters at most.",
    r"Expected `(?:array|object)` of length <= (\d+)": r"{} may have \1 entries at most.",
    r"Expected `\w+` of length >= 1": "{} cannot be empty.",
    r"Expected `int` <= (\d+)": r"{} may be \1 at most.",
    r"Expected `int` >= (\d+)": r"{} must be \1 or more.",
    r"Expected `int\b.*": "{} must be a whole number.",
    r"Expected `bool\b.*": "{} must be true or false.",
    r"Expected `array\b.*": "{} must be a list.",
    r"Expected `str` matching .*": "{} is not in the right form.",
    r"Expected `str\b.*": "{} must be text.",
    r"Invalid enum value (.*)": r"{} cannot be \1.",
    r"Object missing required field (.*)": r"{} lacks the field \1.",
    r"Object contains unknown field (.*)": r"{} cannot have a field \1.",
    r"(.*)": r"{} is wrong: \1.",
}


class HttpError(InputError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def not_in_lake(post_id: str) -> HttpError:
    return HttpError(404, f"Post {post_id} is not in the lake.")


def in_plain_words(error: ValidationError) -> str:
    fault, _, path = str(error).partition(" - at `$")
    subject = f"The field `{path.lstrip('.')}" if path else "The request"
    found = (
        match.expand(words)
        for pattern, words in _FAULTS.items()
        if (match := re.fullmatch(pattern, fault, re.S))
    )
    return next(found).replace("{}", subject, 1)
