"""The published method on both kinds of feature, by scikit-learn under applyInPandas. Prints its seconds.

Usage: python -m benchmarks.peers.sklearn_moments LAKE OUTPUT
"""

import sys
import time

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale

from benchmarks.measure import CORES
from benchmarks.peers.session import start_spark

MOST_CLUSTERS, COMPONENTS, MAX_BLUR = 10, 8, 0.38
PATIENCE = 2  # numbers of clusters that are tried after the best so far
WARM_UP_PHOTOS = 100


def rank_day(day: pd.DataFrame) -> pd.DataFrame:
    day = day.sort_values("sharpness").drop_duplicates("duplicate_group", keep="last").sort_values("blur")
    day["cluster"] = _clusters(day) if len(day) > 2 else 0
    day["place"] = day["cluster"].map(day["cluster"].value_counts().rank(method="first", ascending=False))
    day = day.assign(turn=day.groupby("cluster").cumcount(), small=day["place"] > 5)
    day = day.sort_values(["small", "turn", "place"]).assign(rank=range(1, len(day) + 1))
    return day[["user_id", "day", "post_id", "rank"]]


def _clusters(day: pd.DataFrame) -> np.ndarray:
    looks = PCA(min(COMPONENTS, len(day) - 1), random_state=0).fit_transform(np.stack(day["embedding"]))
    where = day[["minute", "latitude", "longitude"]].dropna(axis="columns", how="all")
    points = scale(np.hstack([looks, where.fillna(where.mean())]))
    fits = []
    for count in range(1, min(MOST_CLUSTERS, len(day) // 2) + 1):
        mixture = GaussianMixture(count, covariance_type="diag", reg_covar=0.01, random_state=0).fit(points)
        fits.append((mixture.bic(points), count, mixture))
        if count - min(fits)[1] >= PATIENCE:
            break
    return min(fits)[2].predict(points)


def rank(posts: DataFrame, images: DataFrame, output: str) -> None:
    posts = posts.select(
        "post_id",
        "user_id",
        "latitude",
        "longitude",
        F.to_date("taken_at").alias("day"),
        (F.hour("taken_at") * 60 + F.minute("taken_at")).alias("minute"),
    )
    sharp = images.where(F.col("blur") <= MAX_BLUR).select(
        "post_id", "blur", "sharpness", "duplicate_group", "embedding"
    )
    days = (
        posts.join(sharp, "post_id", "inner")
        .repartition(4 * CORES, "user_id", "day")
        .groupBy("user_id", "day")
    )
    ranked = days.applyInPandas(rank_day, "user_id string, day date, post_id string, rank int")
    ranked.write.parquet(output, mode="overwrite")


if __name__ == "__main__":
    spark = start_spark(extra={f"spark.executorEnv.{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS")})
    posts, images = (spark.read.parquet(f"{sys.argv[1]}/{name}/*.parquet") for name in ("posts", "images"))
    rank(posts.limit(WARM_UP_PHOTOS), images, sys.argv[2])
    start = time.perf_counter()
    rank(posts, images, sys.argv[2])
    print(time.perf_counter() - start)
