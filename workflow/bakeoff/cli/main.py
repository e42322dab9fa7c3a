"""The `bakeoff` command. Each subcommand imports its own heavy parts."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from bakeoff import __version__
from bakeoff.cli.decide import DEFAULT_CONFIG, decide
from bakeoff.cli.export import export
from bakeoff.cli.init import init
from bakeoff.errors import BakeoffError, machine_message
from bakeoff.processes import collect_less_garbage, use_one_thread
lazy from bakeoff.cli.checking import print_plan
lazy from bakeoff.cli.results import print_results
lazy from bakeoff.execution.planning.planner import make_plan
lazy from bakeoff.execution.planning.sizes import readable
lazy from bakeoff.execution.running import cleaning
lazy from bakeoff.execution.running.session import run_study

# Plain help, because rich's takes longer to import than the rest of the command.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
ConfigPath = Annotated[Path, typer.Argument(help="The study's YAML file.")]
Seeds = Annotated[
    str | None,
    typer.Option(metavar="N", help="Seeds 1 to N, or a list such as 123,200-250 or [123]."),
]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"bakeoff {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Which model should I trust for this treatment decision?"""


app.command()(init)


@app.command()
def check(config: ConfigPath = DEFAULT_CONFIG, seeds: Seeds = None) -> None:
    """Validate a config, and say what would run."""
    print_plan(make_plan(config, {} if seeds is None else {"seeds": seeds}))


@app.command(options_metavar="[OPTIONS]")
def run(
    context: typer.Context,
    config: ConfigPath = DEFAULT_CONFIG,
    cores: Annotated[int | None, typer.Option(min=1, help="By default, all.")] = None,
    seeds: Seeds = None,
) -> None:
    """Run a study and publish it to results/<name>/.

    Anything after -- goes to Snakemake, as in: bakeoff run -- --profile slurm
    """
    try:
        outcome = run_study(
            config, cores, {} if seeds is None else {"seeds": seeds}, context.obj or ()
        )
    except KeyboardInterrupt:
        print("Stopped. The same command continues from here.", file=sys.stderr)
        raise
    if outcome.published:
        print_results(outcome.study, outcome.plan.publication.stars())
        outcome.require_working_models()
    else:
        print(outcome.snakemake_output, end="", file=sys.stderr)


app.command()(decide)
app.command()(export)


@app.command()
def clean(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
) -> None:
    """Free the cache that no study in this folder uses."""
    freed, configs = cleaning.clean(dry_run)
    print(f"{'Would free' if dry_run else 'Freed'} {readable(freed)}.")
    if configs:
        print(f"Kept what these use: {', '.join(map(str, configs))}")


def main() -> None:
    use_one_thread()
    collect_less_garbage()
    if isinstance(sys.stdout, io.TextIOWrapper):  # as standard error does
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = sys.argv[1:]
    split = arguments.index("--") if arguments[:1] == ["run"] and "--" in arguments else None
    passed_on = [] if split is None else arguments[split + 1 :]
    try:
        app(arguments[:split], prog_name="bakeoff", obj=passed_on)
    except Exception as error:
        if not (machine_message(error) or isinstance(error, BakeoffError | OSError)):
            raise
        sys.exit(f"error: {machine_message(error) or error}")
