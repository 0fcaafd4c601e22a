"""Connected components, by GraphFrames.

Each of its rounds costs several Spark jobs, so every task first turns its own edges into stars.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array, csgraph

from tagmill.spark.batches import Batches, cached, count_tasks, from_frame, to_frame, whole_partitions
from tagmill.spark.scheduling import CHECKPOINT_FOLDER


@contextmanager
def connected_components(edges: Batches) -> Iterator[Batches]:
    """For edges `src` and `dst`, the `id` of each vertex on one and its `component`: the least id in it.

    Ids are int64. GraphFrames would number others itself, which has gone wrong under adaptive execution.
    The result can be read until the block ends.
    """
    with cached(edges.filter(bool)) as edges:
        if not (count := edges.map(len).sum()):
            yield edges.context.emptyRDD()
            return
        from graphframes import GraphFrame

        parts = count_tasks(count, edges.context.defaultParallelism)
        stars = whole_partitions(edges.coalesce(parts)).map(as_stars)
        # Persisted, because GraphFrames reads the edges several times and must find the same each time.
        links = to_frame(stars, {"src": "bigint", "dst": "bigint"}).persist()
        # A local checkpoint is lost with its executor, so a cluster's go into the folder that it names.
        is_local = not links.sparkSession.conf.get(CHECKPOINT_FOLDER, None)
        found = GraphFrame(links.selectExpr("src AS id").distinct(), links).connectedComponents(
            # GraphX starts sooner, but takes a round for each step of a path; one task's stars have two.
            algorithm="graphx" if parts == 1 else "two_phase",
            max_iter=2**31 - 2,  # the default is 31
            broadcastThreshold=-1,  # adaptive execution handles a huge component, not the driver
            use_local_checkpoints=is_local,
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
