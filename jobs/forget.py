"""Remove owners or posts from the lake, and compute its results again without them."""

from tagmill.cli import submit

if __name__ == "__main__":
    submit(__file__)
