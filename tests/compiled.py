from bakeoff.execution.stages.fitting import Toolchain
from bakeoff.models.base import Context
from bakeoff.models.stan.build import executable_bytes
from bakeoff.models.stan.installation import find_cmdstan


def context_with(sources, folder):
    """What a fit job would give a model that runs these Stan programs."""
    cmdstan, executables = find_cmdstan(), {}
    for number, source in enumerate(sources):
        path = executables[source] = folder / f"program{number}"
        path.write_bytes(executable_bytes(source, cmdstan))
        path.chmod(0o755)
    return Context(1, executables, toolchain=Toolchain(cmdstan=cmdstan.home))
