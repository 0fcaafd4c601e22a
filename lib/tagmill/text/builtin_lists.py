"""Our own short word lists, in lists/: comma-separated items, with comments after a #."""

from functools import cache
from importlib.resources import files


@cache
def listed_lines(name: str) -> list[list[str]]:
    lines = (files("tagmill.text") / "lists" / f"{name}.txt").read_text("utf-8").splitlines()
    return [line.split(", ") for line in lines if line and not line.startswith("#")]


@cache
def listed(name: str) -> frozenset[str]:
    return frozenset(item for line in listed_lines(name) for item in line)


def leaders(name: str) -> dict[str, str]:
    """From each item to the first of its line."""
    return {item: line[0] for line in listed_lines(name) for item in line}


@cache
def stated_kinds() -> dict[str, str]:
    """From each word that has one sense as a tag to the category that it implies."""
    return {item: line[0] for line in listed_lines("kinds") for item in line[1:]}
