"""The top fifth by likes in stock Spark: window features, hashed tags and one GBTClassifier.

It does less than tagmill: one model with no folds, no calibration, and no report on the features.

Usage: python -m benchmarks.peers.mllib_popularity POSTS SCORES
"""

import sys

from pyspark.ml.classification import GBTClassifier
from pyspark.ml.feature import HashingTF, VectorAssembler
from pyspark.ml.functions import vector_to_array
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from benchmarks.measure import CORES
from benchmarks.peers.session import start_spark

TREES, DEPTH, TAG_COLUMNS = 75, 3, 256  # each of tagmill's models has 75 to 180 trees of 8 leaves


def describe(posts: DataFrame) -> DataFrame:
    when = F.col("uploaded_at").cast("long")
    earlier = Window.partitionBy("user_id").orderBy(when).rangeBetween(Window.unboundedPreceding, -1)
    numbers = {
        "day": F.dayofweek("uploaded_at"),
        "month": F.month("uploaded_at"),
        "tag_count": F.size("tags"),
        "owner_photos": F.count("*").over(earlier),
        "pause": F.coalesce(when - F.max(when).over(earlier), F.lit(-1)),
        "usual_tags": F.coalesce(F.avg(F.size("tags")).over(earlier), F.lit(-1)),
    }
    hashed = HashingTF(numFeatures=TAG_COLUMNS, binary=True, inputCol="tags", outputCol="hashed")
    assembler = VectorAssembler(inputCols=[*numbers, "hashed"], outputCol="features")
    return assembler.transform(hashed.transform(posts.withColumns(numbers))).select(
        "post_id", "likes", "features"
    )


def main(source: str, scores: str) -> None:
    posts = describe(start_spark().read.parquet(source)).coalesce(CORES).cache()
    (least,) = posts.approxQuantile("likes", [0.8], 0.001)
    known = posts.dropna(subset="likes").withColumn("label", (F.col("likes") >= least).cast("double"))
    model = GBTClassifier(
        maxIter=TREES, maxDepth=DEPTH, stepSize=0.2, featureSubsetStrategy="0.5", seed=0
    ).fit(known)
    chances = model.transform(posts).select("post_id", vector_to_array("probability")[1].alias("probability"))
    chances.write.mode("overwrite").parquet(scores)


if __name__ == "__main__":
    main(*sys.argv[1:])
