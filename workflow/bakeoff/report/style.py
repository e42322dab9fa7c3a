"""The look that all figures share."""

from bakeoff.study import Study

INK = "#222222"
MUTED = "#777777"

# Okabe and Ito's colour-blind-safe set, extended with Paul Tol's muted set.
PALETTE = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00",
    "#332288", "#999933", "#882255", "#44AA99", "#117733", "#555555",
)  # fmt: skip


def model_colours(study: Study) -> dict[str, str]:
    return {name: PALETTE[i % len(PALETTE)] for i, name in enumerate(study.model_names)}
