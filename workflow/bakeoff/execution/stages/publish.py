"""The `publish` rule: bring results/<name>/ up to date, touching nothing of the user's."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from bakeoff.cache.layout import LOGS, RESULTS
from bakeoff.cache.records import Record, is_final
from bakeoff.errors import BakeoffError
from bakeoff.privacy import nearby_path
from bakeoff.writing import UNFINISHED, replacing, write_whole
lazy from bakeoff.study.results import Stars

MANIFEST = ".published.json"
FAR = ".../"
LOCAL = "local/"
"""Starts the name of a table that holds single rows of the user's. It goes with the logs."""

EVERY_STUDYS_TABLES = (
    "diagnostics", "estimates", "failures", "findings", "importance", "metrics", "performance",
    "standings", "summary", "verdict", "wins",
)  # fmt: skip
OTHER_TABLES = (
    "adjustments", "balance", "calibration", "choices", "explanations", "likeness", "offers",
    "policies", "roles", "segments", "sensitivity", "shapley_values", "sizes", "spending",
    "totals", "uplift",
)  # fmt: skip
FIGURES = (
    "adjustment", "balance", "calibration", "densities", "effects", "graph", "overlap",
    "policy_values", "sizes", "spending", "trends", "uplift", "winners", "wins", "zip",
    r"(?:beeswarm|importance|ranks)[\w-]*",
)  # fmt: skip
RESULT_NAME = re.compile(
    rf"(?:{'|'.join(EVERY_STUDYS_TABLES + OTHER_TABLES)})\.csv"
    rf"|figures/(?:{'|'.join(FIGURES)})(?:-[\w-]*)?\.png"
    r"|report\.html|config\.resolved\.yaml|versions\.json"
)
"""All that may be published. Any other name is left to the user's own rules."""


def published(name: str) -> Path:
    return RESULTS / name


@dataclass(frozen=True)
class Publication:
    name: str
    config: Path
    records: tuple[str, ...]
    """The summary, then any figures and report."""
    inputs: frozenset[Path] = frozenset()
    """Every file that the study reads."""

    @property
    def folder(self) -> Path:
        return published(self.name)

    @property
    def _owner(self) -> str:
        """The config's path, or for one from far away, its name and a hash of its path."""
        path = self.config.resolve()
        return nearby_path(path, Path.cwd()) or f"{FAR}{_digest(bytes(path))[:8]}/{path.name}"

    def hopeless(self) -> list[str]:
        return list(Record(Path(self.records[0]))["hopeless"])

    def stars(self) -> Stars:
        return dict(Record(Path(self.records[0]))["stars"])

    def survey(self) -> tuple[list[str], bool]:
        """The files that are sure to be published, and whether they already are."""
        if all(is_final(Path(record)) for record in self.records):
            files = self._files()
            ours = self._replaceable(files)
            return sorted(files), ours == _digests(files) and self._has_manifest(files)
        names = [f"{table}.csv" for table in EVERY_STUDYS_TABLES]
        names += [
            "config.resolved.yaml",
            "versions.json",
            *["report.html"] * (len(self.records) > 1),
        ]
        self._replaceable(dict.fromkeys(names))
        return names, False

    def publish(self) -> None:
        """The old files go before a new one appears, so that not even a crash mixes two runs."""
        files = self._files()
        ours, digests = self._replaceable(files), _digests(files)
        for leftover in self.folder.glob(f"**/.*{UNFINISHED}"):
            leftover.unlink()
        with ExitStack() as renaming:
            for name in (name for name in files if ours.get(name) != digests[name]):
                file = renaming.enter_context(replacing(self.folder / name))
                file.write(files[name])
                file.flush()
            with replacing(self.folder / MANIFEST) as manifest:
                manifest.write(self._manifest(files))
                manifest.flush()
                for name in (name for name in ours if ours[name] != digests.get(name)):
                    (self.folder / name).unlink()
        for name, content in self._stored().items():
            if name.startswith(LOCAL):
                write_whole(LOGS / "tables" / self.name / name.removeprefix(LOCAL), content)

    def _stored(self) -> dict[str, bytes]:
        return {k: v for path in self.records for k, v in Record(Path(path))["files"].items()}

    def _files(self) -> dict[str, bytes]:
        files = {k: v for k, v in self._stored().items() if not k.startswith((".", LOCAL))}
        assert all(map(RESULT_NAME.fullmatch, files)), "a new table or figure must be listed above"
        return files

    def _manifest(self, files: dict[str, bytes]) -> bytes:
        manifest = {"format": 2, "config": self._owner, "sha256": _digests(files)}
        return json.dumps(manifest, indent=1, sort_keys=True).encode()

    def _has_manifest(self, files: dict[str, bytes]) -> bool:
        path = self.folder / MANIFEST
        return path.is_file() and path.read_bytes() == self._manifest(files)

    def _replaceable(self, wanted: Mapping[str, bytes | None]) -> dict[str, str]:
        """The digest of each file here that is Bakeoff's. Refuses if another is in the way."""
        listed, ours = self._listed(), {}
        for name in sorted({*listed, *wanted}):
            if not (path := self.folder / name).exists():
                continue
            content = path.read_bytes()
            is_ours = name in listed and listed[name] in (None, _digest(content))
            if path.resolve() in self.inputs:
                raise BakeoffError(
                    f"publishing would replace {path}, which the study reads. "
                    "Move that file, or give the study another `name`."
                )
            if is_ours or content == wanted.get(name):
                ours[name] = _digest(content)
            elif name in wanted:
                why = (
                    "has been edited since it was published"
                    if name in listed
                    else "isn't Bakeoff's"
                )
                raise BakeoffError(
                    f"{path} {why}, and publishing would replace it. "
                    "Move or delete it, or give the study another `name`."
                )
        return ours

    def _listed(self) -> dict[str, str | None]:
        """What was published here last, with its digest if the manifest has one."""
        try:
            manifest = json.loads((self.folder / MANIFEST).read_bytes())
        except FileNotFoundError, ValueError:
            return {}
        if isinstance(manifest, list):  # format 1
            manifest = {"config": self._owner, "sha256": dict.fromkeys(manifest)}
        other = manifest["config"]
        # A config that is gone has been renamed, most likely.
        if other != self._owner and (other.startswith(FAR) or Path(other).exists()):
            raise BakeoffError(
                f"{self.folder} holds the results of {other}, which has the same `name` as "
                f"{self.config}. Give one of them another name, or delete that folder."
            )
        return {k: digest for k, digest in manifest["sha256"].items() if RESULT_NAME.fullmatch(k)}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _digests(files: dict[str, bytes]) -> dict[str, str]:
    return {name: _digest(content) for name, content in files.items()}
