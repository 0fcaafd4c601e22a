"""The jobs that work on a crowd's votes."""

from tagmill.jobs.declared import Job
from tagmill.lake import inputs
from tagmill.lake.crowd import BALLOTS, VOTE_SCORES, VOTERS, VOTES

CROWD_JOBS = (
    Job(
        "votes",
        "read a crowd's files into ballots",
        reads=(inputs.FORGOTTEN,),
        writes=(BALLOTS, VOTES),
        settings=("votes",),
        effort=4,
        takes_files=True,
    ),
    Job(
        "crowd",
        "score the votes and the voters",
        reads=(BALLOTS,),
        writes=(VOTE_SCORES, VOTERS),
        settings=("crowd",),
        effort=14,
        on_request=True,  # most lakes have no votes, and the command that brings them scores them
    ),
)
