"""A run's frozen plan. Jobs read it instead of the config, which the user may go on editing."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path

from bakeoff import usercode
from bakeoff.cache.layout import STUDIES, USAGE
from bakeoff.cache.records import Record
from bakeoff.cache.stamps import Stamp
from bakeoff.execution.stages.job import Job, Task
from bakeoff.execution.stages.publish import Publication


class FrozenPlan:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / "plan.rec"
        self.progress = folder / "progress"
        self.published_flag = folder / "published"
        self.retries = folder / "retries"
        self.warm_socket = folder / "warm.socket"

    @cached_property
    def _record(self) -> Record:
        return Record(self.path)

    def jobs(self) -> dict[str, Job]:
        return dict(self._record["jobs"])

    def job(self, output: str) -> Job:
        job: Job = self._record["job", output]
        return job

    def known_results(self) -> list[str]:
        return list(self._record["known_results"])

    def was_published(self) -> bool:
        """Whether the results were up to date when the run began."""
        return bool(self._record["was_published"])

    def publication(self) -> Publication:
        publication: Publication = self._record["publication"]
        return publication

    def remember(self) -> None:
        """Note what this study last ran with, so that `bakeoff clean` keeps it."""
        STUDIES.mkdir(exist_ok=True)
        for note in self.folder.glob(f"*{USAGE}"):
            with suppress(FileNotFoundError):  # another job was first
                note.replace(STUDIES / note.name)

    def complaints(self) -> str:
        """What failed cluster jobs had to say."""
        return "".join(p.read_text(errors="replace") for p in sorted(self.folder.glob("*.err")))

    @cached_property
    def _imports(self) -> dict[str, list[str]]:
        return dict(self._record["imports"])

    def imports(self, output: str) -> list[str]:
        """The modules that this job is likely to import."""
        return self._imports.get(str(Path(output).parent), [])

    def imports_ahead(self) -> list[str]:
        """Those of all the jobs to be run, roughly in the order of need."""
        return list(dict.fromkeys(name for names in self._imports.values() for name in names))

    def sources(self, job: Job) -> tuple[frozenset[Stamp], frozenset[str]]:
        """The `files` and `readers` of its key."""
        files, readers = self._record["sources", job.group]
        return files, readers

    def task(self, job: Job) -> Task:
        for folder in self._record["user_folders"]:
            usercode.search_in(folder)
        task: Task = self._record["task", job.group]
        return task
