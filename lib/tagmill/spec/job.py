"""How a job is declared. Importing this costs nothing: no Spark, no Arrow."""

from dataclasses import dataclass

from tagmill.spec.table import Table


@dataclass(frozen=True)
class Job:
    name: str
    summary: str
    reads: tuple[Table, ...]
    writes: tuple[Table, ...]
    settings: tuple[str, ...]  # sections, or single `section.key`s
    effort: int  # its rough share of the main job's time, for the progress bar
    in_main_job: bool = False  # `tagmill run` runs it
    # For a job that `run --no-refit` runs in place of those that fit to the whole lake: `module:function` of
    # (lake), which refuses, before anything is ingested, if there is no fit to go by.
    without_refit: str = ""
    files: tuple[str, ...] = ()  # what it leaves in the lake besides tables
    builds: str = ""  # the folder of a model whose newest build goes live when its tables are published
    takes_files: bool = False  # it brings users' data in, so it runs only when asked
    on_request: bool = False  # other jobs use its tables where they exist, but never start it
    first: tuple[str, ...] = ()  # the jobs on request that its own command runs before it
    inner: str = ""  # for a job that runs only within another's command, the module that has its `run`
    rerun_by_forget: bool = True  # or it takes hours, so its results are only marked as stale
    loads: tuple[str, ...] = ()  # modules that it imports by name, so that its fingerprint covers them too
    extras: tuple[str, ...] = ()  # those of the package that its tasks use
    models: str = ""  # `module:function` of (config): its pretrained models, each with whether tasks load it
    needed_if: str = ""  # `module:function` of (lake, config); where it is false, the job is passed over
    forced_if: str = ""  # the same; where it is true, the job runs even if it is up to date
    gate: str = ""  # `module:function` by which `tagmill publish` checks the job's last run
    watches: str = ""  # `module:function` of (lake, config): what else its result depends on, as JSON values
    notice: str = ""  # `module:function` of (lake, config): lines on what the job has left undone
    # `module:function` of (lake, config, run), which calls `run(config, jobs)` for the jobs in `first` as
    # often as it needs, and returns the settings for the rest of the command.
    prepare: str = ""

    @property
    def module(self) -> str:
        return self.inner or f"tagmill.jobs.{self.name}"

    @property
    def has_command(self) -> bool:
        return not self.inner

    def uses(self, setting: str) -> bool:
        return setting in self.settings or setting.partition(".")[0] in self.settings
