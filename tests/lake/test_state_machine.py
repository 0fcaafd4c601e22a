"""Random days in the life of a lake, against a few dictionaries."""

import io
import shutil
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from deltalake import DeltaTable, QueryBuilder
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tagmill import open_lake
from tagmill.cli import main

IDS = st.sampled_from("abcd")
# A post as of a day, and whether it was private then.
ROWS = st.lists(st.tuples(IDS, st.integers(1, 6), st.booleans()), min_size=1, max_size=4, unique=True)
TABLES = st.sampled_from(["posts", "overrides", "publications", "_privacy_marks", "_post_origins"])


class Days(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.lake, self.files = self.folder / "lake", 0
        self.public, self.private = {}, {}  # the last day on which each post was seen so
        self.shown = {}  # `public`, as of the last publication
        self.corrections, self.forgotten = {}, set()

    def teardown(self):
        shutil.rmtree(self.folder)

    def tagmill(self, *arguments, status=0):
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as said:
            assert main([*map(str, arguments), "--lake", str(self.lake)]) == status, said.getvalue()

    def write(self, *lines):
        self.files += 1
        (file := self.folder / f"{self.files}.csv").write_text("\n".join(lines))
        return file

    def day(self, rows, broken=0):
        lines = [f"{post},day{day},2020-01-0{day},{private}" for post, day, private in rows]
        return self.write("post_id,tags,updated_at,private", *lines, *["x,too,many,cells,here"] * broken)

    def note(self, rows):
        for post, day, private in rows:
            seen = self.private if private else self.public
            seen[post] = max(day, seen.get(post, 0))

    def visible(self, public):
        return {
            post: [f"day{day}"]
            for post, day in public.items()
            if day > self.private.get(post, 0) and post not in self.forgotten
        }

    @initialize()
    def first_day(self):
        self.ingest([("a", 1, False), ("b", 1, False)], publishing=True)

    @rule(rows=ROWS, publishing=st.booleans())
    def ingest(self, rows, publishing):
        self.tagmill("ingest", self.day(rows), *([] if publishing else ["--no-publish"]))
        self.note(rows)
        if publishing:
            self.shown = dict(self.public)

    @rule(rows=ROWS)
    def refused_day(self, rows):
        self.tagmill("ingest", self.day(rows, broken=5), status=2)
        self.note([row for row in rows if row[2]])

    @rule(post=IDS, label=st.sampled_from(["dog", "cat"]), kept=st.booleans())
    def correct(self, post, label, kept):
        is_there = post in self.visible(self.public)
        file = self.write("post_id,label,kept", f"{post},{label},{kept}")
        self.tagmill("override", file, status=0 if is_there else 2)
        if is_there:
            self.corrections[post, label] = kept

    @precondition(lambda self: self.shown == self.public and not self.forgotten)
    @rule(post=IDS)
    def forget(self, post):
        if post in self.visible(self.public):
            self.tagmill("forget", "--post", post)
            self.forgotten.add(post)

    @rule(days=st.sampled_from([0, 7]))
    def vacuum(self, days):
        self.tagmill("vacuum", "--days", days)

    @rule(table=TABLES)
    def compact_elsewhere(self, table):
        if (self.lake / table).exists():
            DeltaTable(self.lake / table).optimize.compact()

    @rule()
    def lose_the_cache(self):
        shutil.rmtree(self.lake / "_tagmill", ignore_errors=True)

    @invariant()
    def the_newest_tables_are_right(self):
        posts = self.visible(self.public)
        assert self.read("posts", "post_id, tags") == sorted(map(list, posts.items()))
        expected = [[*key, kept] for key, kept in self.corrections.items() if key[0] in posts]
        assert self.read("overrides", "post_id, label, kept") == sorted(expected)

    @invariant()
    def readers_see_what_was_published_and_nothing_private(self):
        """A post that is public again may show its published version before its new one is published."""
        shown = open_lake(self.lake).sql("SELECT post_id, tags FROM posts ORDER BY 1").fetchall()
        is_back = self.visible(self.public).keys() & {post for post, _ in shown} & self.shown.keys()
        expected = self.visible(self.shown) | {post: [f"day{self.shown[post]}"] for post in is_back}
        assert shown == sorted(expected.items())

    def read(self, table, columns):
        """As another engine does."""
        if not (self.lake / table).exists():
            return []
        rows = QueryBuilder().register("t", DeltaTable(self.lake / table)).execute(f"SELECT {columns} FROM t")
        found = rows.read_all()
        return sorted(map(list, zip(*(column.to_pylist() for column in found.columns), strict=True)))


Days.TestCase.settings = settings(
    max_examples=5,
    stateful_step_count=20,
    phases=[Phase.generate],  # shrinking a failure would take many minutes
    suppress_health_check=list(HealthCheck),
)
TestDays = Days.TestCase


def test_a_refused_day_withdraws_a_post_that_only_its_own_rows_make_public_again(request):
    days = Days()
    request.addfinalizer(days.teardown)
    days.first_day()
    days.refused_day(rows := [("b", 2, True), ("b", 6, False)])
    assert days.read("posts", "post_id") == [["a"]]
    days.ingest(rows, publishing=True)
    assert days.read("posts", "post_id, tags") == [["a", ["day1"]], ["b", ["day6"]]]
