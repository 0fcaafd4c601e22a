"""McParlane's contexts and their classes. Importing this costs nothing: no NumPy, no Arrow."""

import unicodedata
from functools import lru_cache

from tagmill.errors import InputError

THIRDS = ("low", "medium", "high")

# A context without a list takes any class.
CONTEXTS: dict[str, tuple[str, ...]] = {
    "time": ("night", "morning", "afternoon", "evening"),
    "day": ("weekday", "weekend"),
    "season": ("winter", "spring", "summer", "autumn"),
    "country": (),
    "device": ("phone", "camera"),
    "flash": ("on", "off", "unknown"),
    "views": THIRDS,
    "comments": THIRDS,
    "orientation": ("landscape", "portrait", "square"),
    "scene1": ("city", "party", "home", "food", "sports"),
    "scene2": ("indoor", "outdoor", "macro", "portrait"),
    "scenery": ("city", "landscape"),
    "light": ("day", "night"),
    "faces": ("0", "1", "2", "3+"),
    "colour": ("white", "black", "red", "green", "blue"),
    "gender": (),
    "account": ("paid", "free"),
    "owner_photos": THIRDS,
    "owner_contacts": THIRDS,
}


@lru_cache(1_024)
def as_class(context: str, written: str) -> str:
    """A class as a person wrote it, in the lake's spelling. Refuses what is no context or no class of it."""
    if context not in CONTEXTS:
        raise InputError(f"There is no context {context}. There are {', '.join(CONTEXTS)}.")
    name = " ".join(unicodedata.normalize("NFKC", written).lower().split())
    if CONTEXTS[context] and name not in CONTEXTS[context]:
        raise InputError(f"{context} has no class {written}. It has {', '.join(CONTEXTS[context])}.")
    if context == "country" and len(name) == 2:
        from tagmill.contexts.places import country_names

        return country_names().get(name, name)
    return name
