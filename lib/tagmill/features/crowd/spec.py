"""Questions for a crowd, its votes, and their scores."""

import argparse
from pathlib import Path
from typing import Literal

from msgspec import Struct

from tagmill.lake.tables import FORGOTTEN
from tagmill.locations import locate
from tagmill.spec import Feature, Section
from tagmill.spec.commands import CROWD, Commands, count, pair, positive
from tagmill.spec.job import Job
from tagmill.spec.settings import Count, Positive, Share
from tagmill.spec.table import Input, Result, table

BALLOTS = table(
    "ballots",
    "One row per voter and post that they judged, also where they ticked nothing.",
    Input(
        post="post_id",
        owner="voter_id",
        restore_key=("post_id", "voter_id", "source"),
        restore="tagmill.features.crowd.storage:restore_ballots",
    ),
    post_id=("string", "The post. It need not be in `posts`."),
    voter_id=("string", "The voter."),
    ticked=("array<string>", "The tags that they ticked, in order of name."),
    offered=("array<string>", "The tags that they could tick; null where the file does not say."),
    expected=("array<string>", "The right answer to a check question; null for any other."),
    trust=("double", "The platform's trust in the voter, from 0 to 1, where it gives one."),
    own_words=("array<string>", "What they typed beside their ticks, before any cleaning; null if nothing."),
    source=("string", "The platform, or `table` for a plain file. One id from two sources is two voters."),
    voted_at=("timestamp", "When they last voted on the post; null where the file does not say."),
)

VOTES = table(
    "votes",
    "One row per tick of `ballots`.",
    Result(post="post_id", owner="voter_id"),
    post_id=("string", "The post."),
    voter_id=("string", "The voter."),
    tag=("string", "The tag that they ticked."),
    trust=("double", "The platform's trust in the voter, from 0 to 1, where it gives one."),
    source=("string", "Where the voter is from, as in `ballots`."),
)

VOTE_SCORES = table(
    "vote_scores",
    "One row per method, post and tag that was ticked or offered.",
    Result(post="post_id"),
    method=("string", "majority, hits-plain, hits, folkrank, trust or default."),
    post_id=("string", "The post."),
    tag=("string", "The tag, or a word of the cleaned votes."),
    score=("double", "The method's score. For default, the probability that the tag is right."),
    kept=("boolean", "Whether the method takes the tag to describe the photo."),
    cleaned=("boolean", "Whether the method split and lemmatised the ticks, as it does voters' own words."),
)

VOTERS = table(
    "voters",
    "One row per method and voter.",
    Result(owner="voter_id"),
    method=("string", "majority, hits-plain, hits, folkrank, trust or default."),
    voter_id=("string", "The voter."),
    reliability=("double", "The method's view of the voter. For default, 0 is guessing and 1 is faultless."),
    ballots=("bigint", "Posts that they judged."),
    ticks=("bigint", "Tags that they ticked."),
    checks=("bigint", "Check questions that they answered."),
    checks_passed=("bigint", "Those on which they ticked a right tag and no wrong one."),
    spammer=("boolean", "Whether their ticks look like guesses. Null for every method but default."),
    source=("string", "Where the voter is from, as in `ballots`."),
)


Method = Literal["majority", "hits-plain", "hits", "folkrank", "trust", "default"]


class CrowdSettings(Struct, frozen=True):
    methods: list[Method]
    folkrank_mb: Positive
    choice: Literal["auto", "single", "multiple"]
    clean: Literal["auto", "always", "never"]
    passes: Positive
    tolerance: Share
    threshold: Share
    top: Count


class VoteSettings(Struct, frozen=True):
    files: list[str]
    columns: dict[str, str]
    source: str


VOTED = "crowd vote"  # the reason, in `labels`


CROWD_JOBS = (
    Job(
        "votes",
        "read a crowd's files into ballots",
        reads=(FORGOTTEN,),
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
        settings=("crowd", "words.compounds", "words.synonyms"),
        effort=14,
        on_request=True,  # most lakes have no votes, and the command that brings them scores them
    ),
)


def _add_commands(commands: Commands) -> None:
    _add_task_options(
        commands.add(CROWD, "tasks", f"{__package__}.commands:tasks", "write a job for a crowd")
    )
    votes = commands.add(
        CROWD, "votes", f"{__package__}.commands:votes", "read a crowd's votes and score them"
    )
    votes.add_argument("exports", nargs="+", type=locate, metavar="FILE", help="files or folders of votes")
    votes.add_argument(
        "--column", dest="named", type=pair, action="append", metavar="NAME=THEIRS", help="as tag=answer"
    )
    votes.add_argument("--source", dest="votes.source", metavar="NAME", help="where these voters are from")
    commands.add(
        CROWD,
        "crowd",
        f"{__package__}.commands:votes",
        "score the lake's votes again, as with other settings",
    )

    for what, summary in {
        "votes": "each way of scoring votes, against right answers",
        "descriptiveness": "how well owners' tags describe their photos",
        "clouds": "whether people can guess a topic's subject",
        "cloud-pairs": "whether relevant posts' clouds are guessed more often than irrelevant ones'",
        "ratings": "rankings of photos, by people's ratings of sharpness, interest and likeness",
        "aspects": "how people group a photo's tags",
        "relevance": "a ranking, by people's judgements",
    }.items():
        evaluation = commands.add_evaluation(what, f"{__package__}.commands:evaluate", summary)
        add = evaluation.add_argument
        add("--gold", type=Path, metavar="FILE", help="the right answers")
        add("--answers", nargs="+", type=Path, metavar="FILE", help="a crowd's export")
        add("--by", choices=["person", "photo", "tag"], help="descriptiveness, for each one")
        if what == "ratings":
            add("--depth", type=positive, default=5, metavar="N", help="ranks to score in each group (5)")
        _add_ranking_options(evaluation)


def _add_task_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    kinds = ["labels", "clouds", "cloud-pairs", "aspects", "relevance", "ratings", "likeness"]
    add("kind", nargs="?", choices=kinds, default="labels")
    add("--gold", type=Path, metavar="FILE", help="for cloud-pairs: which posts show their subject")
    add("--label-studio", type=Path, metavar="DIR", help="write tasks.json and interface.xml here")
    add("-n", dest="count", type=positive, default=200, metavar="N", help="photos or topics to ask (200)")
    add("--choices", type=int, choices=[4, 8], default=8, help="tags to offer for a photo (8)")
    add("--checks", type=count, default=10, metavar="PERCENT", help="check questions to add (10)")
    add("--depth", type=positive, default=5, metavar="N", help="ranks to have judged in each group (5)")
    add("--image-url", type=pair, metavar="FOLDER=URL", help="where voters can see the local photos")
    add("--seed", default="", metavar="TEXT", help="gives other decoys and another order")
    _add_ranking_options(command)


def _add_ranking_options(command: argparse.ArgumentParser) -> None:
    add = command.add_mutually_exclusive_group().add_argument
    add("--ranking", type=Path, metavar="FILE", help="ranked photos: a table of group, post_id, rank")
    add("--query", metavar="SQL", help="the same, from the lake")


FEATURE = Feature(
    _add_commands,
    jobs=CROWD_JOBS,
    settings={"votes": VoteSettings, "crowd": CrowdSettings},
    paths=("votes.files",),
    one_off=("votes",),
    report=Section(__package__, "voters", "Voters", reads=(VOTERS,)),
)
