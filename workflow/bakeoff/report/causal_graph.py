"""The causal graph, with each variable's role."""

from dataclasses import dataclass
from itertools import pairwise

from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path
lazy from matplotlib.figure import Figure as Sheet

from bakeoff.graph.adjustment import CausalQuery
from bakeoff.graph.dag import Dag
from bakeoff.graph.describe import variable_roles, why_unidentified
from bakeoff.graph.layout import Point, lay_out
from bakeoff.report.figure import Figure
from bakeoff.report.style import INK, MUTED, short
from bakeoff.study.results import Case

MOST_NODES, MOST_EDGES, MOST_COLUMNS = 40, 120, 14
MOST_ALIKE = 4
"""More variables than this with the same causes and effects share one box."""

# In inches.
BOX_WIDTH, BOX_HEIGHT, COLUMN_WIDTH, ROW_HEIGHT = 1.1, 0.56, 1.6, 0.85

PAIR, HARMLESS, NEEDED, FORBIDDEN = "#dcdcdc", "white", "#cfe5f3", "#fbdcc4"
CAUSAL = "#007a59"


@dataclass(frozen=True)
class Box:
    label: str
    role: str
    colour: str
    hidden: bool


def graph_figure(case: Case) -> Figure | None:
    question = CausalQuery.of(case.design)
    if question is None:
        return None
    boxes = _boxes(case, question)
    dag = Dag(edge for edge in question.dag.edges if set(edge) <= boxes.keys())
    if len(boxes) > MOST_NODES or len(dag.edges) > MOST_EDGES:
        return None
    layout = lay_out(sorted(boxes), dag)
    if layout.n_columns > MOST_COLUMNS:
        return None
    causal = dag.descendants(question.treatment) & dag.ancestors(question.outcome)
    width = max(layout.n_columns * COLUMN_WIDTH, 6.0)
    height = layout.height * ROW_HEIGHT + 0.6

    def inches(point: Point) -> tuple[float, float]:
        across = (point[0] - (layout.n_columns - 1) / 2) * COLUMN_WIDTH
        return width / 2 + across, (height - 0.35) / 2 + point[1] * ROW_HEIGHT

    def draw(sheet: Sheet) -> None:
        sheet.set_layout_engine("none")
        axes = sheet.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
        axes.set_axis_off()
        for (cause, effect), route in layout.routes.items():
            points = [inches(point) for point in route]
            rivals = sorted(dag.parents[effect], key=lambda p: layout.routes[p, effect][-2][1])
            # Arrows arrive apart, in the order of the heights that they come from.
            offset = ((rivals.index(cause) + 1) / (len(rivals) + 1) - 0.5) * BOX_HEIGHT
            points[-1] = points[-1][0], points[-1][1] + offset
            on_path = {cause, effect} <= causal
            arrow = FancyArrowPatch(path=_curve(points), arrowstyle="-|>", mutation_scale=9)
            arrow.set(color=CAUSAL if on_path else MUTED, linewidth=1.6 if on_path else 0.9)
            axes.add_patch(arrow)
        for name, box in boxes.items():
            x, y = inches(layout.nodes[name])
            corner = x - BOX_WIDTH / 2, y - BOX_HEIGHT / 2
            frame = FancyBboxPatch(corner, BOX_WIDTH, BOX_HEIGHT, "round,pad=0,rounding_size=0.08")
            frame.set(facecolor=box.colour, edgecolor=INK, linestyle="--" if box.hidden else "-")
            axes.add_patch(frame)
            axes.text(x, y + 0.13, box.label, ha="center", va="center")
            role = box.role.replace(" of ", " of\n")
            axes.text(x, y - 0.11, role, ha="center", va="center", fontsize=7, linespacing=1)

    caption = (
        "Green arrows carry the effect. Blue variables lie on a back-door path, which adjustment "
        "must block. Adjusting for an orange one can bias the estimate."
    )
    if case.design.hidden:
        caption += " Dashed ones are hidden from every model."
    if not question.identified:
        caption += f" {why_unidentified(question)}"
    return Figure("graph", "causal", "The causal graph", caption, draw, (width, height), case.name)


def _boxes(case: Case, question: CausalQuery) -> dict[str, Box]:
    alike: dict[tuple[str, bool, tuple[str, ...], tuple[str, ...]], list[str]] = {}
    for name, role in variable_roles(case.design, question).items():
        links = tuple(question.dag.parents[name]), tuple(question.dag.children[name])
        alike.setdefault((role, name in case.design.hidden, *links), []).append(name)
    boxes = {}
    for (role, hidden, *_), names in alike.items():
        colour = NEEDED if role == "confounder" else HARMLESS
        if names[0] in question.forbidden or role.endswith("collider"):
            colour = FORBIDDEN
        if role in ("treatment", "outcome"):
            colour = PAIR
        if len(names) > MOST_ALIKE:
            boxes[names[0]] = Box(f"{short(names[0], 9)} +{len(names) - 1}", role, colour, hidden)
        else:
            boxes |= {name: Box(short(name, 14), role, colour, hidden) for name in names}
    return boxes


def _curve(points: list[tuple[float, float]]) -> Path:
    """Level past each column of boxes, and bending only in the gaps between them."""
    half = BOX_WIDTH / 2
    vertices, codes = [(points[0][0] + half, points[0][1])], [Path.MOVETO]
    for (left, start), (right, end) in pairwise(points):
        last = right == points[-1][0]
        bent = right - half - 0.1 * last
        middle = (left + half + bent) / 2
        vertices += [
            (middle, start),
            (middle, end),
            (bent, end),
            (right + half * (1 - 2 * last), end),
        ]
        codes += [Path.CURVE4] * 3 + [Path.LINETO]
    return Path(vertices, codes)
