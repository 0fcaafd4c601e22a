"""Unrelated subjects to compare tags across: the posts' own, or else tags that can stand in for them."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from tagmill.algorithms.bags import Bags
from tagmill.algorithms.word_vectors import associate, pick_distant
from tagmill.spark.batches import Batches, sum_with
from tagmill.text.entries import VISIBLE

FEWEST_SUBJECTS = 3
FEWEST_OWNERS = 10  # of a tag that stands in for a subject
CANDIDATES = 6  # for each subject wanted
CONTEXTS = 1_000  # the most used tags, by co-occurrence with which subjects are compared
RELATED = 0.5  # the cosine above which two subjects are one, as dog and puppy are
COMPARED_POSTS = 100_000  # enough to tell which subjects are related


@dataclass(frozen=True)
class Subjects:
    """Names in the posts' `subjects` or, where `tag_ids` is given, the tags that stand in for them."""

    names: pa.Array
    tag_ids: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.names)

    @property
    def are_own(self) -> bool:
        """Whether the posts have enough unrelated subjects of their own."""
        return self.tag_ids is None and len(self) > 0

    def take(self, rows: np.ndarray) -> "Subjects":
        tag_ids = None if self.tag_ids is None else self.tag_ids[rows]
        return replace(self, names=self.names.take(rows), tag_ids=tag_ids)

    def of(self, posts: pa.Table) -> Bags:
        """Each post's subjects, as their places here."""
        if self.tag_ids is None:
            found = Bags.from_text(posts["subjects"], self.names)
        else:
            found = Bags.from_text(posts["tag_ids"], pa.array(self.tag_ids, pa.int32()))
        return found.keep(found.ids >= 0)


def choose_subjects(
    posts: Batches, named: pa.Table, vocabulary: pa.Table, post_count: int, most: int
) -> Subjects:
    """Up to `most` subjects, no two alike; none where the corpus does not have three.

    `named` has the posts' own subjects, as `count_strings` gives them.
    """
    named = named.slice(0, CANDIDATES * most)
    own = Subjects(named["text"].combine_chunks()), named["posts"].to_numpy()
    for candidates, sizes in (own, _stand_ins(vocabulary, CANDIDATES * most)):
        if len(candidates) >= FEWEST_SUBJECTS:
            model = candidates, -(-post_count // COMPARED_POSTS)
            counts = sum_with(posts, _count_cooccurrence, model, lambda: csr_array((0, CONTEXTS)))
            if len(picks := pick_unrelated(counts, sizes, most)) >= FEWEST_SUBJECTS:
                return candidates.take(picks)
    return Subjects(pa.array([], pa.string()))


def pick_unrelated(counts: csr_array, sizes: np.ndarray, most: int) -> np.ndarray:
    """Rows of `counts`, which has each subject's posts with each tag: large ones, and no two alike."""
    profiles = associate(counts).toarray()
    picks = pick_distant(profiles, np.sqrt(sizes), most)
    is_like_an_earlier = np.tril(profiles[picks] @ profiles[picks].T, -1).max(axis=1, initial=0) > RELATED
    return picks[~is_like_an_earlier]


def _stand_ins(vocabulary: pa.Table, most: int) -> tuple[Subjects, np.ndarray]:
    """Tags that people might search for, with their owners. Things to be seen, unless few words are known."""
    plain = vocabulary.filter((pc.field("owners") >= FEWEST_OWNERS) & pc.field("kind").is_null())
    seen = plain.filter(pc.field("visibility") >= VISIBLE)
    tags = (seen if len(seen) >= min(most, len(plain)) / CANDIDATES else plain).slice(0, most)
    return Subjects(tags["tag"].combine_chunks(), tags["tag_id"].to_numpy()), tags["owners"].to_numpy()


def _count_cooccurrence(posts: pa.Table, model: tuple[Subjects, int]) -> csr_array:
    subjects, one_in = model
    posts = posts.filter(posts["post_key"].to_numpy() % one_in == 0)
    tags = Bags.from_arrow(posts["tag_ids"])
    under = subjects.of(posts).to_matrix(len(subjects), np.int32)
    return under.T.tocsr() @ tags.keep(tags.ids < CONTEXTS).to_matrix(CONTEXTS, np.int32)
