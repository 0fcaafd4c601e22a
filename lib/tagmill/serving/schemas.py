"""What the API accepts, with its limits. docs/serving.md describes each field."""

from typing import Annotated, Any, Generic, Literal, TypeVar

from msgspec import UNSET, Meta, Struct, UnsetType, field

from tagmill.features.labels.spec import Label
from tagmill.readers.limits import CELL_CHARACTERS, ID_CHARACTERS, TAG_CHARACTERS, TAGS_A_POST

HEAD_BYTES, BODY_BYTES = 2**16, 2**20
PHOTO_BYTES = 20 * 2**20
UPLOAD_BYTES = BODY_BYTES + PHOTO_BYTES * 4 // 3  # JSON has the photo in Base64
EDITS_A_REQUEST = 500

Id = Annotated[str, Meta(min_length=1, max_length=ID_CHARACTERS)]
Words = Annotated[str, Meta(max_length=TAG_CHARACTERS)]
Caption = Annotated[str, Meta(max_length=CELL_CHARACTERS)]
Offset = Annotated[int, Meta(ge=0, le=100_000)]
Limit = Annotated[int, Meta(ge=1, le=200)]
Edit = TypeVar("Edit")


class Message(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class SuggestQuery(Message, frozen=True):
    tags: Annotated[list[Words], Meta(max_length=TAGS_A_POST + 1)] | None = None
    post_id: Id | None = None
    user_id: Id | None = None
    k: Limit = 10
    prefix: Words = ""
    contexts: Annotated[dict[Words, Words | None], Meta(max_length=100)] = field(default_factory=dict)
    descriptive: bool = False
    diverse: bool = False
    method: Words = "default"
    embedding: Annotated[list[float], Meta(max_length=4_096)] | None = None
    event: Words | None = None


class Suggestion(Struct, frozen=True):
    tag: str
    score: float


class SuggestAnswer(Struct, frozen=True):
    suggestions: list[Suggestion]


class LabelQuery(Message, frozen=True):
    """A post to label. The hashtags of `text` count only where `tags` is null. Nothing is stored."""

    tags: Annotated[list[Words], Meta(max_length=TAGS_A_POST)] | Caption | None = None
    text: Caption | None = None
    user_id: Id | int | None = None
    subject: Words | None = None
    photo: bytes | None = None


class LabelAnswer(Struct, frozen=True):
    """A verdict on each tag, then the inferred labels that are kept. `used_photo` answers a photo."""

    labels: list[Label]
    used_photo: bool = False


class Health(Struct, frozen=True):
    """The server is up, and the lake has these models or not."""

    status: Literal["ok"]
    labeller: bool
    recommender: bool


class Error(Struct, frozen=True):
    error: str


class Upload(Message, frozen=True):
    photo: bytes


class AnnotateQuery(Message, frozen=True):
    photo: bytes
    top: Limit | None = None


class NewPost(Message, frozen=True):
    photo: bytes
    tags: Annotated[list[Words], Meta(max_length=TAGS_A_POST)] = field(default_factory=list)
    user_id: Id | None = None


class PostQuery(Message, frozen=True):
    id: Id | None = None


class ExplainQuery(Message, frozen=True):
    id: Id


class PhotoQuery(Message, frozen=True):
    id: Id
    size: Literal["small", "large"] = "large"


class EventQuery(Message, frozen=True):
    name: Words
    id: Id | None = None
    new: bool = False


class SearchQuery(Message, frozen=True):
    q: Words = ""
    like: Id | None = None
    method: Literal["default", "tags", "photos", "topics"] = "default"
    offset: Offset = 0
    limit: Limit = 48


class PhotoSearch(SearchQuery, frozen=True, kw_only=True):
    photo: bytes


class SearchAnswer(Struct, frozen=True):
    labels: list[str]
    excluded: list[str]
    total: int
    partial: bool
    used_photos: bool
    has_embeddings: bool
    posts: list[dict[str, Any]]
    more: bool


class ReviewQuery(Message, frozen=True):
    label: Words
    view: Literal["kept", "dropped", "untagged", "corrected"] = "kept"
    after: Annotated[str, Meta(pattern=r"\A-?\d+(\.\d+)?(e-\d+)? ")] = "-1 "  # an answer's `next`
    offset: Offset = 0
    limit: Limit = 48


class AuditQuery(Message, frozen=True):
    limit: Limit = 48


class AuditDraw(Message, frozen=True):
    size: Annotated[int, Meta(ge=1, le=10_000)] = 300
    seed: Annotated[int, Meta(ge=0, le=2**31)] = 0


class TagEdit(Message, frozen=True):
    post_id: Id
    tag: Words
    added: bool = True


class OverrideEdit(Message, frozen=True):
    post_id: Id
    label: Words
    kept: bool | None
    was: bool | UnsetType | None = UNSET  # if given, the edit is skipped unless this is the stored verdict


class AuditEdit(Message, frozen=True):
    post_id: Id
    label: Words
    kept: bool | None


class ContextEdit(Message, frozen=True):
    post_id: Id
    context: Words
    given: Words | None = field(name="class")


class Edits(Message, Generic[Edit], frozen=True):
    edits: Annotated[list[Edit], Meta(min_length=1, max_length=EDITS_A_REQUEST)]
