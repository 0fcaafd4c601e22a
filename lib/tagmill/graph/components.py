"""Connected components, by GraphFrames."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array, csgraph

from tagmill.batches import Batches, cached, from_frame, to_frame, whole_partitions


@contextmanager
def connected_components(edges: Batches) -> Iterator[Batches]:
    """For edges `src` and `dst`, the `id` of each vertex on one and its `component`: the least id in it.

    Ids are int64. GraphFrames would number others itself, which has gone wrong under adaptive execution.
    The result can be read until the block ends.
    """
    # Cached, because GraphFrames reads the edges several times and must find the same each time.
    with cached(whole_partitions(edges.filter(len)).map(as_stars)) as stars:
        if not stars.count():
            yield edges.context.emptyRDD()
            return
        from graphframes import GraphFrame

        links = to_frame(stars, {"src": "bigint", "dst": "bigint"}).persist()
        vertices = links.selectExpr("src AS id").distinct()
        # Local checkpoints cut the plans without a folder that all machines share. With no broadcast
        # threshold, adaptive execution handles a huge component and the driver collects nothing.
        found = GraphFrame(vertices, links).connectedComponents(
            algorithm="two_phase", broadcastThreshold=-1, use_local_checkpoints=True
        )
        try:
            yield from_frame(found.select("id", "component"))
        finally:
            found.unpersist()
            links.unpersist()


def as_stars(edges: pa.Table) -> pa.Table:
    """The same components with no long paths: an edge from each vertex to the least that it reaches."""
    ids, ends = np.unique([edges["src"].to_numpy(), edges["dst"].to_numpy()], return_inverse=True)
    graph = coo_array((np.ones(len(edges), bool), tuple(ends.reshape(2, -1))), shape=(len(ids), len(ids)))
    labels = csgraph.connected_components(graph, directed=False)[1]
    return pa.table({"src": ids, "dst": ids[np.unique(labels, return_index=True)[1]][labels]})
