"""Keep or drop every tag of every post, and infer the labels that its owner left out. Store the labeller."""

from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.topic_filter import TopicFilter
from tagmill.algorithms.topic_model import TopicModel
from tagmill.cli import submit
from tagmill.features.crowd.spec import VOTE_SCORES
from tagmill.features.images.spec import IMAGES
from tagmill.features.labels.added_tags import extend_vocabulary, load_added, tagged_posts
from tagmill.features.labels.audit.fit import recalibrate
from tagmill.features.labels.audit.precision import describe_precision
from tagmill.features.labels.catalogue import Catalogue
from tagmill.features.labels.classes import Naming, load_naming
from tagmill.features.labels.corrections import Corrections
from tagmill.features.labels.evidence import Evidence, Lists, gather_evidence, join_by_tag
from tagmill.features.labels.fit import fit_method, take_sample
from tagmill.features.labels.folders import load_class_folders, with_folder_tags
from tagmill.features.labels.labeller import Labeller, Method, label_posts
from tagmill.features.labels.pixels.fit import label_with_pixels
from tagmill.features.labels.pixels.suspects import describe_suspects
from tagmill.features.labels.senses import drop_other_senses, measure_support
from tagmill.features.labels.spec import LABELS, OVERRIDES, PIXEL_EVIDENCE, RULES, TAG_LABELS
from tagmill.features.labels.stored.changed_posts import begin_fit, finish_fit
from tagmill.features.labels.stored.storing import store_labeller
from tagmill.features.labels.topic_baseline import ByTopics
from tagmill.features.labels.votes import label_with_votes
from tagmill.features.tags.spec import POST_TAG_IDS, STOPHASHTAGS, TAG_HITS, VOCABULARY
from tagmill.features.topics.spec import TOPICS, WORD_VECTORS
from tagmill.lake.store import Lake
from tagmill.settings import Settings
from tagmill.spark.batches import Batches, cached, map_with
from tagmill.text.lexicon import load_lexicon
from tagmill.text.user_lists import read_list
from tagmill.text.vocabulary import in_id_order

EXAMPLES = 6

_VERDICTS = f"""
    WITH counted AS (
        SELECT CASE WHEN NOT kept THEN reason WHEN tag IS NULL THEN origin ELSE 'kept' END AS verdict,
               kept, count(*) AS uses,
               CASE WHEN kept OR reason IN ('off topic', 'not visible') THEN label ELSE tag END AS name
        FROM labels WHERE kept OR tag IS NOT NULL GROUP BY ALL
    )
    SELECT verdict, kept, sum(uses), min_by(name, (-uses, name), {EXAMPLES})
    FROM counted GROUP BY verdict, kept ORDER BY kept DESC, verdict <> 'kept', sum(uses) DESC, verdict
"""


class Fitted(NamedTuple):
    labeller: Labeller
    evidence: Evidence
    naming: Naming
    lists: Lists


def fit(lake: Lake, config: Settings, added: pa.Table) -> Fitted:
    """The labeller of this lake's tags and of the `added` ones, before any photo, vote or audit."""
    stop, keep = read_list(config, "words.stop"), read_list(config, "words.keep")
    tags = in_id_order(lake.load(VOCABULARY))
    tags = join_by_tag(tags, lake.load(STOPHASHTAGS, ["tag", "score", "is_stop"]))
    tags = join_by_tag(tags, lake.load(TAG_HITS))
    naming = load_naming(lake, config, tags)
    for others in (added, load_class_folders(lake, naming)):
        tags = extend_vocabulary(tags, others["tag"], naming.reader)
    lists = Lists(*(naming.with_labels(entries) for entries in (stop, keep)))
    catalogue = Catalogue.of(tags, naming)
    # The vocabulary is most of the driver's memory, so each column goes after its last use.
    tags = tags.drop_columns(["tag_id", "idf", "labels", "english", "languages"])
    topics, post_count = lake.load(TOPICS), lake.rows(POST_TAG_IDS)

    method: Method
    posts = lake.scan(POST_TAG_IDS, ["post_key", "tag_ids", "owner_uses", "owner_posts"])
    with cached(take_sample(posts, post_count)) as sample:
        catalogue = drop_other_senses(sample, catalogue)
        support = measure_support(sample, catalogue)
        evidence = gather_evidence(catalogue, tags, support, load_lexicon(), lists)
        tags = tags.select(["posts", "owners"])
        if config.labels.method == "topics":
            topic_filter = TopicFilter.from_tables(topics, lake.load(WORD_VECTORS))
            method = ByTopics.of(catalogue, evidence, topic_filter, config.labels.threshold)
        else:
            model = TopicModel.from_table(topics.filter(pc.field("subject").is_null()))
            method = fit_method(sample, catalogue, evidence, tags, post_count, model, config.labels)

    corrections = Corrections.of(lake.load(OVERRIDES), lake.load(RULES), naming, catalogue)
    return Fitted(Labeller(catalogue, method, corrections), evidence, naming, lists)


def run(lake: Lake, config: Settings) -> dict[str, Any]:
    added = load_added(lake)
    labeller, evidence, naming, lists = fit(lake, config, added)
    catalogue, corrections, final = labeller.catalogue, labeller.corrections, labeller

    def label(posts: Batches, labeller: Labeller) -> Batches:
        nonlocal final
        labeller = final = recalibrate(lake, posts, labeller, naming, config.labels)
        if lake.rows(VOTE_SCORES):
            tag_labels = lake.load(TAG_LABELS, ["tag", "label"])
            rows = label_with_votes(lake, posts, labeller, tag_labels, naming, lists)
        else:
            rows = map_with(posts, label_posts, labeller).flatMap(iter)
        if corrections.verdicts:
            rows = rows.union(lake.spark.sparkContext.parallelize([corrections.rows(LABELS.arrow)], 1))
        return rows

    posts, schema = tagged_posts(lake, added, catalogue.tags)
    posts = with_folder_tags(lake, posts, schema, naming, catalogue.tags)
    begin_fit(lake)
    lake.replace(TAG_LABELS, evidence.tabulate(catalogue))
    wants_photos = config.pixels.use and config.labels.method == "evidence" and lake.rows(IMAGES)
    if not (
        wants_photos and label_with_pixels(lake, config, posts, schema, labeller, evidence, naming, label)
    ):
        del evidence  # it is as large as `tag_labels`
        lake.replace(LABELS, label(posts, labeller))
        if lake.rows(PIXEL_EVIDENCE):
            lake.replace(PIXEL_EVIDENCE, PIXEL_EVIDENCE.arrow.empty_table())
    if lake.is_stored:
        store_labeller(lake, config, final, naming, lists)
        finish_fit(lake)
    return {"classes": len(naming.classes), "unmatched_classes": catalogue.unmatched_classes()}


def describe(lake: Lake, details: dict[str, Any]) -> list[str]:
    db = lake.connect()
    lines = [
        f"  {verdict if kept else f'dropped: {verdict}':<26}{uses:>11,}  {', '.join(examples)}"
        for verdict, kept, uses, examples in db.sql(_VERDICTS).fetchall()
    ]
    if unmatched := details["unmatched_classes"]:
        lines.insert(0, f"No tag gives these classes: {', '.join(unmatched)}")
    return [*lines, describe_precision(db), *describe_suspects(db)]


if __name__ == "__main__":
    submit(__file__)
