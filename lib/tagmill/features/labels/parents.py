"""In a taxonomy, a kept class gives every class above it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import pair_keys
from tagmill.features.labels.catalogue import Catalogue
from tagmill.features.labels.spec import IMPLIED


def add_parents(labels: pa.Table, catalogue: Catalogue) -> pa.Table:
    """The rows of whole posts, with a kept row for each parent that has none, scored as its surest child."""
    if not len(catalogue.parents.ids):
        return labels
    classes = catalogue.classes
    label = pc.index_in(labels["label"], classes).fill_null(-1).to_numpy()
    post = labels["post_id"].combine_chunks().dictionary_encode().indices.to_numpy()
    rows = np.flatnonzero(label >= 0)
    keys, is_kept = pair_keys(post[rows], label[rows]), labels["kept"].to_numpy()[rows]

    kept = rows[is_kept][np.argsort(-labels["score"].to_numpy()[rows[is_kept]], kind="stable")]
    source, places = catalogue.parents.spread_out(label[kept])
    child, parent = kept[source], catalogue.parents.ids[places]
    given, surest = np.unique(pair_keys(post[child], parent), return_index=True)
    is_new = ~np.isin(given, keys[is_kept])
    children = labels.take(child[surest[is_new]])

    columns = {field.name: pa.nulls(len(children), field.type) for field in labels.schema}
    columns |= {name: children[name] for name in ("post_id", "score", "kept")}
    columns |= {"label": classes.take(parent[surest[is_new]]), "via": children["label"]}
    columns |= {"origin": pa.repeat("inferred", len(children)), "reason": pa.repeat(IMPLIED, len(children))}
    stays = labels["tag"].is_valid().to_numpy() | (label < 0)
    stays[rows[~np.isin(keys, given[is_new])]] = True
    return pa.concat_tables([labels.filter(stays), pa.table(columns, labels.schema)])
