"""The compile jobs that a model needs."""

from bakeoff.cache.blocks import Blocks
from bakeoff.cache.layout import WHOLE
from bakeoff.core.design import Design
from bakeoff.execution.planning import sizes
from bakeoff.execution.planning.plan import Jobs
from bakeoff.execution.stages.compile import CompileTask
from bakeoff.execution.stages.fitting import Toolchain
from bakeoff.models.base import Model
from bakeoff.models.stan.build import machine_of
from bakeoff.models.stan.installation import find_cmdstan


def toolchain_for(
    jobs: Jobs, model: Model, design: Design, name: str
) -> tuple[Toolchain, list[Blocks]]:
    sources = sorted(set(_programs(model, design.binary_outcome)))
    if not sources:
        return Toolchain(), []
    cmdstan = find_cmdstan()
    tasks = [CompileTask(source, cmdstan, machine_of(cmdstan)) for source in sources]
    label = f"compiling Stan for {name}"
    compiled = [jobs.add("compile", task, label, sizes.COMPILING) for task in tasks]
    records = tuple(blocks.path(WHOLE) for blocks in compiled)
    if not cmdstan.is_ready:
        # An executable can't run without the installation that it was linked to.
        for record in records:
            record.unlink(missing_ok=True)
    return Toolchain(tuple(sources), cmdstan.version, records, cmdstan.home), compiled


def _programs(model: Model, binary_outcome: bool) -> list[str]:
    found = list(model.stan_programs(binary_outcome))
    for key, part in model.children():
        if isinstance(part, Model):
            # A propensity model predicts the treatment, which is always binary.
            found += _programs(part, binary_outcome or key == "propensity")
    return found
