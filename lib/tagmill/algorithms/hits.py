"""HITS on a bipartite graph.

    hub(u) = Σ_t w(u, t)·authority(t)      authority(t) = Σ_u w(u, t)·hub(u)      each scaled to sum to 1

`iterate_hits` is Kleinberg's iteration: it starts from hubs of all ones, and both sums are GraphFrames'
`aggregateMessages`. That takes tens or hundreds of rounds, each with joins and shuffles.

`solve_hits` reaches the same limit sooner. Lanczos's method finds a start near it with SciPy, and rounds then
run until the scores are within the tolerance: usually one. Only the authorities' sums are GraphFrames' there,
as a hub's links are all in its row.

Both take a row a hub, with the string columns `names` and the ids that it `links` to. Links weigh 1, unless
the rows have `weights` beside them. The resulting hubs can be read until the block ends.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from graphframes import GraphFrame
from graphframes.lib import AggregateMessages as Message
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from scipy.sparse import csr_array

from tagmill.algorithms.bags import Bags, list_values
from tagmill.algorithms.lanczos import leading_vector
from tagmill.spark.batches import Batches, cached, from_frame, map_with, sum_with, to_frame
from tagmill.spark.session import smallest_heap

MARGIN = 30  # the start is found this much more exactly than the result must be: its error is an estimate
EDGES_A_BATCH = 100_000
HEAP_A_VERTEX = 300  # bytes; with so much the vertices are broadcast, and the edges need no shuffle


class Hits(NamedTuple):
    authority: np.ndarray
    hubs: Batches  # the hubs' names and `hub`
    convergence: dict[str, Any]


@contextmanager
def iterate_hits(
    hubs: Batches, names: Sequence[str], degrees: np.ndarray, tolerance: float, max_rounds: int
) -> Iterator[Hits]:
    """HITS from hubs of all ones. `degrees` sums the weights of each id's links."""
    if not degrees.any():
        yield Hits(np.zeros(len(degrees)), hubs.context.emptyRDD(), _convergence(0, 0, 0, tolerance))
        return
    with cached(_numbered(hubs)) as hubs:
        named = to_frame(hubs, {"id": "int"} | dict.fromkeys(names, "string"))
        ones = named.select("id", F.lit(1.0).alias("score")).persist()
        edges = _edge_frame(hubs, len(degrees)).persist()
        hub_scores, authorities = ones, _authority_ids(len(degrees)).withColumn("score", F.lit(0.0))
        authority, step, rounds, error = np.zeros(len(degrees)), np.inf, 0, np.inf
        try:
            while error > tolerance and rounds < max_rounds:
                sums = _sum_messages(hub_scores.union(authorities), edges, to_hubs=False)
                moved = _shares(_collect_scores(sums, len(degrees)))
                for frame in {sums, hub_scores} - {ones}:
                    frame.unpersist()
                # A round starts from the driver's scores, so its plan stays short with no checkpoint.
                authorities = _score_frame(moved / (moved @ degrees))  # so that the hubs sum to 1
                hub_scores = _sum_messages(ones.union(authorities), edges, to_hubs=True)
                last_step, step = step, np.abs(moved - authority).sum()
                # The steps shrink geometrically, so this is the sum of this one and all later ones.
                error = step / (1 - step / last_step) if step < last_step else np.inf
                authority, rounds = moved, rounds + 1
            scored = named.join(hub_scores, "id", "inner").select(*names, F.col("score").alias("hub"))
            yield Hits(authority, from_frame(scored), _convergence(0, rounds, error, tolerance))
        finally:
            for frame in (hub_scores, edges, ones):
                frame.unpersist()


@contextmanager
def solve_hits(
    hubs: Batches,
    names: Sequence[str],
    degrees: np.ndarray,
    tolerance: float,
    max_rounds: int,
    copies: np.ndarray | int = 1,
) -> Iterator[Hits]:
    """HITS from a start found by Lanczos's method. `degrees` sums the weights of each id's links.

    An id can stand for several `copies` that all have its links, and then gets the score of one.
    """
    if not degrees.any():
        yield Hits(np.zeros(len(degrees)), hubs.context.emptyRDD(), _convergence(0, 0, 0, tolerance))
        return
    with cached(_numbered(hubs)) as hubs:
        vertex_count = hubs.map(len).sum() + len(degrees)
        root = np.sqrt(copies)  # scaled by it on both sides, the matrix stays symmetric
        start = leading_vector(
            lambda scores: root * sum_with(hubs, _there_and_back, root * scores, lambda: 0 * scores),
            root * degrees,  # the authorities after hubs of all ones
            tolerance / MARGIN,
            max(1, max_rounds - 1),
        )
        total, rounds, error = _shares(root * start.vector), 0, np.inf  # of all of an id's copies
        while not rounds or (error > tolerance and start.products + rounds < max_rounds):
            sums = _authority_sums(map_with(hubs, _add_hubs, total), len(degrees), vertex_count)
            moved = _shares(copies * sums)
            # Each further round would move the scores `ratio` times as far as the one before.
            error = np.abs(moved - total).sum() / (1 - start.ratio)
            total, rounds = moved, rounds + 1
        scored = map_with(hubs, _add_hubs, total / (total @ degrees))  # so that the hubs sum to 1
        named = scored.map(lambda rows: rows.select([*names, "hub"]))
        yield Hits(total / copies, named, _convergence(start.products, rounds, error, tolerance))


def _sum_messages(vertices: DataFrame, edges: DataFrame, to_hubs: bool) -> DataFrame:
    """Each hub's or each authority's weighted sum of its neighbours' `score`. The result is persisted."""
    graph, total = GraphFrame(vertices, edges), [F.sum(Message.msg).alias("score")]
    if to_hubs:
        return graph.aggregateMessages(total, sendToSrc=[Message.dst["score"] * Message.edge["weight"]])
    return graph.aggregateMessages(total, sendToDst=[Message.src["score"] * Message.edge["weight"]])


def _authority_sums(hubs: Batches, authority_count: int, vertex_count: int) -> np.ndarray:
    """The authorities that these hubs give."""
    scores = to_frame(hubs, {"id": "int", "hub": "double"}).withColumnRenamed("hub", "score")
    vertices = scores.unionByName(_authority_ids(authority_count), allowMissingColumns=True)
    if vertex_count * HEAP_A_VERTEX <= smallest_heap(SparkSession.active()):
        vertices = F.broadcast(vertices)
    sums = _sum_messages(vertices, _edge_frame(hubs, authority_count), to_hubs=False)
    found = _collect_scores(sums, authority_count)
    sums.unpersist()
    return found


def _collect_scores(scores: DataFrame, count: int) -> np.ndarray:
    found: Any = scores.toPandas()
    return np.bincount(found["id"], found["score"], count)


def _score_frame(authority: np.ndarray) -> DataFrame:
    scores = pa.table({"id": np.arange(len(authority), dtype=np.int32), "score": authority})
    return SparkSession.active().createDataFrame(scores.to_pandas())


def _authority_ids(count: int) -> DataFrame:
    return SparkSession.active().range(count).select(F.col("id").cast("int"))


def _edge_frame(hubs: Batches, authority_count: int) -> DataFrame:
    edges = hubs.flatMap(partial(_edges, authority_count))
    return to_frame(edges, {"src": "int", "dst": "int", "weight": "double"})


def _shares(scores: np.ndarray) -> np.ndarray:
    return scores / scores.sum()


def _numbered(hubs: Batches) -> Batches:
    """The hubs with distinct negative vertex ids; the authorities have those from 0."""
    return hubs.mapPartitionsWithIndex(partial(_number, hubs.getNumPartitions()))


def _number(parts: int, part: int, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    seen = 0
    for table in tables:
        places = np.arange(seen, seen := seen + len(table), dtype=np.int32)
        yield table.append_column("id", [-1 - (places * parts + part)])


def _links(hubs: pa.Table, authority_count: int) -> csr_array:
    links = Bags.from_arrow(hubs["links"]).to_matrix(authority_count, np.float64)
    if "weights" in hubs.column_names:
        links.data = list_values(hubs["weights"])
    return links


def _edges(authority_count: int, hubs: pa.Table) -> Iterator[pa.Table]:
    """In order of authority, so that the JVM's look-ups and sums stay in the processor's cache."""
    links, ids = _links(hubs, authority_count).tocsc().tocoo(), hubs["id"].to_numpy()
    for start in range(0, links.nnz, EDGES_A_BATCH):
        part = slice(start, start + EDGES_A_BATCH)
        yield pa.table({"src": ids[links.row[part]], "dst": links.col[part], "weight": links.data[part]})


def _add_hubs(hubs: pa.Table, authority: np.ndarray) -> pa.Table:
    return hubs.append_column("hub", [_links(hubs, len(authority)) @ authority])


def _there_and_back(hubs: pa.Table, authority: np.ndarray) -> np.ndarray:
    links = _links(hubs, len(authority))
    return links.T @ (links @ authority)


def _convergence(products: int, rounds: int, error: float, tolerance: float) -> dict[str, Any]:
    return {
        "lanczos_rounds": products,
        "graphframes_rounds": rounds,
        "error": float(error),
        "converged": bool(error <= tolerance),
    }
