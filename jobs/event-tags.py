"""Suggest tags for a new event, from its messages and its article."""

from tagmill.cli import submit

if __name__ == "__main__":
    submit(__file__)
