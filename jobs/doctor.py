"""Checks, from the driver and the executors, what jobs will need."""

from tagmill.cli import submit

if __name__ == "__main__":
    submit(__file__)
