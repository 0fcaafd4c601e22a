import mmap
import os
import pickle
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from tagmill.spark.batches import _Sum, map_with, sum_with

MODEL = {
    "odd": np.arange(3, dtype=np.int8),
    "columns": np.asfortranarray(np.arange(12.0).reshape(3, 4)),
    "strided": np.arange(10)[::3],
    "empty": np.zeros(0),
    "text": pa.array(["a", None, "ccc"])[1:],
    "table": pa.table({"ids": [[1], [], [2, 3]]}),
    "plain": {"x"},
}


def test_a_task_gets_the_model_with_its_arrays_mapped_and_aligned(spark):
    def look(_, model):
        base = model["columns"]
        while isinstance(base, np.ndarray):
            base = base.base
        return model, isinstance(base.obj, mmap.mmap), model["columns"].ctypes.data % 64

    for model, is_mapped, offset in map_with(
        spark.sparkContext.parallelize(range(4), 4), look, MODEL
    ).collect():
        assert (is_mapped, offset, model.keys()) == (True, 0, MODEL.keys())
        for name, value in MODEL.items():
            assert (
                np.array_equal(model[name], value) if isinstance(value, np.ndarray) else model[name] == value
            )


def test_a_sum_that_is_mostly_zeros_is_exact_and_travels_small(spark):
    def count(at, size):
        return np.bincount([at], minlength=size)

    total = sum_with(spark.sparkContext.parallelize([0, 7, 7], 5), count, 1_000_000, lambda: None)
    assert np.array_equal(total, np.bincount([0, 7, 7], minlength=1_000_000))
    assert len(pickle.dumps(_Sum(total))) < total.nbytes / 100


@pytest.mark.stress
def test_a_model_arrives_where_spark_encrypts_its_files():
    program = """if True:
        import numpy as np
        from pyspark import SparkConf, SparkContext
        from tagmill.settings import load_settings
        from tagmill.spark.batches import sum_with
        from tagmill.spark.session import embedded_options
        options = embedded_options(load_settings().spark) | {"spark.io.encryption.enabled": "true"}
        spark = SparkContext(conf=SparkConf().setAll(options.items()))
        print(sum_with(spark.parallelize([1, 2]), lambda at, model: model[at], np.arange(3) * 10, int))"""
    variables = {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    assert (
        subprocess.check_output([sys.executable, "-c", program], text=True, env=os.environ | variables)
        == "30\n"
    )
