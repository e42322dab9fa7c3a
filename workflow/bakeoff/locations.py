"""Where the workflow's own files are, in a clone and in an installed wheel."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parents[1]
SNAKEFILE = ROOT / "Snakefile"


def shipped_studies() -> dict[str, Path]:
    """Each shipped config, by the name that `bakeoff init` takes. The default comes first."""
    others = sorted((ROOT / "studies").glob("*.yaml"))
    return {"three-winners": ROOT / "config.yaml", **{path.stem: path for path in others}}
