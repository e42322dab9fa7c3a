"""All that Bakeoff takes from Snakemake's `workflow` object, of which little is documented.

Tests in tests/execution/ cover each use.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake.io import IOFile

from bakeoff.locations import SNAKEFILE


@dataclass(frozen=True)
class Invocation:
    """How Snakemake was started. A Snakefile has no public way to ask."""

    workflow: Any

    @property
    def is_main_process(self) -> bool:
        """Cluster jobs and `run:` blocks read the Snakefile again."""
        return bool(self.workflow.is_main_process)

    @property
    def is_included(self) -> bool:
        return not SNAKEFILE.samefile(self.workflow.main_snakefile)

    @property
    def config_files(self) -> list[Path]:
        """`config` has them merged, and without their lines or folders."""
        files = self.workflow.overwrite_configfiles or self.workflow.configfiles
        return [Path(os.path.relpath(file)) for file in files]

    @property
    def config_arguments(self) -> list[str]:
        """As typed, since Snakemake makes text of the numbers in a mapping."""
        return list(self.workflow.config_settings.config_args)

    @property
    def changes_the_study(self) -> bool:
        return bool(self.workflow.config or self.workflow.overwrite_workdir)

    @property
    def is_on_cluster(self) -> bool:
        """Known only once the graph is being built."""
        return bool(self.workflow.non_local_exec)

    @property
    def retries(self) -> int:
        execution = self.workflow.execution_settings
        return int(execution.retries) if execution else 0

    def forces(self, rule: str, output: str) -> bool:
        asked = self.workflow.dag_settings
        is_forced_target = asked.forcetargets and output in asked.targets
        return bool(asked.forceall or is_forced_target or {rule, output} & set(asked.forcerun))

    def forget(self, outputs: Iterable[str]) -> None:
        """`--cleanup-metadata` for these outputs.

        Snakemake would rerun a finished job because its command names another run, or stop at one
        that was killed. Its options against that would apply to the user's own rules too.
        """
        for output in outputs:
            self.workflow.persistence.cleanup_metadata(IOFile(output))

    def keep_config_from_jobs(self) -> None:
        """Cluster jobs would parse it again, perhaps half edited. No option stops that."""
        self.workflow.config_settings.configfiles = []
