"""How far the lake's posts have moved from those that the labeller was fitted on."""

from typing import NamedTuple

from tagmill.features.labels.stored.changed_posts import require_finished_fit
from tagmill.features.labels.stored.storing import recipe_digest
from tagmill.lake.store import Lake
from tagmill.settings import Settings

FEWEST_TAGS = 1_000  # among fewer, the share of unseen ones is chance

_SINCE_THE_FIT = """
    SELECT count(*), coalesce(sum(tags), 0), coalesce(sum(unseen_tags), 0)
    FROM _labelled_posts WHERE tags NOT NULL
"""


class Drift(NamedTuple):
    fitted_at: str  # as in ISO 8601
    fitted_posts: int
    posts_since: int  # labelled without a refit
    unseen_share: float  # of the uses of tags on those
    expected_unseen_share: float  # by Good and Turing's estimate, if nothing had changed
    refit_because: list[str]  # empty while no refit is due
    posts_until_refit: int

    def lines(self) -> list[str]:
        share = self.posts_since / max(self.fitted_posts, 1)
        lines = [
            f"Drift since the fit of {self.fitted_at} on {self.fitted_posts:,} posts: "
            f"{self.posts_since:,} posts new or changed ({share:.1%})"
        ]
        if self.posts_since:
            lines.append(
                f"  {self.unseen_share:.1%} of their tags are new to the labeller; "
                f"with no drift, {self.expected_unseen_share:.1%} would be"
            )
        if self.refit_because:
            return [*lines, f"Refit now, with a plain `tagmill run`: {'; '.join(self.refit_because)}."]
        return [*lines, f"No refit is due. Posts to go until one is: {self.posts_until_refit:,}"]


def measure_drift(lake: Lake, config: Settings) -> Drift:
    """Of the newest labeller, published or not."""
    manifest, limits = require_finished_fit(lake), config.relabel
    [(posts, tags, unseen)] = lake.connect().sql(_SINCE_THE_FIT).fetchall()
    unseen_share, most_posts = unseen / max(tags, 1), round(limits.most_changed * manifest.posts)
    reasons = {
        f"over {limits.most_changed:.0%} of the posts are new or changed": posts > most_posts,
        "the new posts have other tags than the fit knew": (
            tags >= FEWEST_TAGS and unseen_share > manifest.single_share + limits.most_unseen
        ),
        "the classes, lists or settings have changed, and only a refit uses them": (
            manifest.recipe != recipe_digest(lake, config)
        ),
    }
    return Drift(
        f"{manifest.fitted_at:%Y-%m-%dT%H:%M:%SZ}",
        manifest.posts,
        posts,
        round(unseen_share, 4),
        round(manifest.single_share, 4),
        [reason for reason, holds in reasons.items() if holds],
        max(most_posts + 1 - posts, 0),
    )
