"""The main job's tables through the Python API, from a DataFrame and without a lake.

Usage: python -m benchmarks.peers.tagmill_transforms CORPUS
"""

import sys

import tagmill

if __name__ == "__main__":
    corpus, read = sys.argv[1], tagmill.start_spark().read
    posts = read.parquet(corpus) if corpus.endswith(".parquet") else read.csv(corpus, header=True, escape='"')
    with tagmill.Transforms(posts) as transforms:
        transforms.cooccurrence()
        transforms.labels()
