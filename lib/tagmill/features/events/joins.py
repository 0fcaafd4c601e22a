"""Inner joins on any column of text, of two tables or of two sets of batches."""

import numpy as np
import pyarrow as pa

from tagmill.spark.batches import Batches, cogroup
from tagmill.spark.joins import by_text


def join_tables(left: pa.Table, right: pa.Table, key: str) -> pa.Table:
    """An inner join that takes columns of any type, which Arrow's does not."""
    left_keys = pa.table({key: left[key], "left": np.arange(len(left))})
    right_keys = pa.table({key: right[key], "right": np.arange(len(right))})
    pairs = left_keys.join(right_keys, key, join_type="inner", use_threads=False)
    own, other = left.take(pairs["left"]), right.drop_columns(key).take(pairs["right"])
    return pa.table(own.columns + other.columns, own.column_names + other.column_names)


def join_batches(left: Batches, right: Batches, key: str, parts: int) -> Batches:
    pairs = cogroup(left, right, by_text(key), parts).filter(lambda pair: pair[1] is not None)
    return pairs.map(lambda pair: join_tables(*pair, key))
