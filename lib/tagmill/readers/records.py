"""What the reader of a site's export yields, before the shared cleaning step."""

from dataclasses import dataclass, field
from datetime import datetime

WHOLE_FILE = 0  # the row of a rejection that is about no one row
# A date, position or count as its file has it. The cleaning step reads it, or counts it as unreadable.
Written = str | int | float | None


@dataclass(slots=True)
class RawPost:
    """A post as its export gives it. Tags are as typed; with `tags` None, the text's hashtags are used."""

    file: str = ""
    row: int = 0
    post_id: str | None = None
    user_id: str | None = None
    subject: str | None = None
    text: str | None = None
    tags: list[str] | None = None
    taken_at: datetime | Written = None
    uploaded_at: Written = None
    latitude: Written = None
    longitude: Written = None
    views: Written = None
    likes: Written = None
    comments: Written = None
    licence: str | None = None
    image: str | None = None  # a URL or an absolute path
    private: bool = False
    private_owner: bool | None = None  # if so, the owner's other posts are private too


@dataclass(slots=True)
class RejectedRow:
    """A row or file that could not be read; `row` counts from 1."""

    file: str
    row: int
    reason: str
    text: str
    post_id: str | None = field(default=None, compare=False)  # where that much could be read
    user_id: str | None = field(default=None, compare=False)


def place(latitude: float | None, longitude: float | None) -> tuple[float, float] | tuple[None, None]:
    """Both or neither. Sites and cameras write 0, 0 for no place."""
    if latitude is None or longitude is None or latitude == longitude == 0:
        return None, None
    return (latitude, longitude) if abs(latitude) <= 90 and abs(longitude) <= 180 else (None, None)
