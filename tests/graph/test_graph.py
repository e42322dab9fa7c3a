"""Roles and valid adjustment, against exact bias in linear-Gaussian models."""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from bakeoff.core.design import Design
from bakeoff.errors import SettingError
from bakeoff.graph.adjustment import CausalQuery, check_edges, default_covariates, mark
from bakeoff.graph.dag import Dag
from bakeoff.graph.describe import describe


def design_of(edges, hidden=(), treatment="z", outcome="y", nodes=()):
    edges = [tuple(edge.split(">")) for edge in edges.split()] if isinstance(edges, str) else edges
    names = {*nodes, *(name for edge in edges for name in edge)}
    observed = tuple(sorted(names - {treatment, outcome, *hidden}))
    default = default_covariates(edges, hidden, treatment, outcome, observed)
    sizes = {"n_rows": 10, "fresh_rows": True, "truth_known": True}
    return Design(
        outcome,
        False,
        treatment,
        observed,
        default,
        **sizes,
        edges=tuple(edges),
        hidden=tuple(hidden),
    )


def subsets(names):
    return [chosen for size in range(len(names) + 1) for chosen in combinations(names, size)]


def test_validity_is_zero_bias_on_random_graphs():
    reasons, identified = Counter(), Counter()
    for seed in range(500):
        rng = np.random.default_rng(seed)
        n = rng.integers(4, 10)
        links = np.tril(rng.random((n, n)) < rng.uniform(0.2, 0.6), -1)
        slopes = links * rng.uniform(0.5, 1.2, (n, n)) * rng.choice([-1, 1], (n, n))
        total = np.linalg.inv(np.eye(n) - slopes)
        covariance = total * rng.uniform(0.5, 1.5, n) @ total.T
        z, y = sorted(rng.choice(n, 2, replace=False).tolist())
        hidden = [str(i) for i in range(n) if i not in (z, y) and rng.random() < 0.25]
        edges = [(str(cause), str(effect)) for effect, cause in np.argwhere(links)]
        design = design_of(edges, hidden, str(z), str(y), map(str, range(n)))

        unbiased = set()
        for columns in subsets(design.covariates):
            at = [z, *map(int, columns)]
            slope = np.linalg.solve(covariance[np.ix_(at, at)], covariance[at, y])[0]
            if abs(slope - total[y, z]) < 1e-9:
                unbiased.add(columns)
            verdict = mark(design, columns)
            assert (verdict == "valid") == (columns in unbiased), (seed, columns, verdict)
            reasons[verdict.partition(" is ")[2].partition(",")[0]] += 1

        minimal = CausalQuery.of(design).minimal_set()
        identified[bool(unbiased)] += 1
        if not unbiased:
            assert minimal is None and mark(design, design.default_covariates) == "unidentified"
            continue
        assert unbiased & set(subsets(minimal)) == {minimal}
        assert design.default_covariates in unbiased
        assert all(abs(total[int(name), z]) < 1e-12 for name in design.default_covariates)
        parents = {str(i) for i in np.flatnonzero(links[y]) if abs(total[i, z]) < 1e-12}
        assert parents - set(hidden) <= set(design.default_covariates)
    assert min(identified[True], identified[False]) > 20
    for reason in ("a collider", "a mediator", "a descendant of a mediator", "left out"):
        assert reasons[reason] > 20


def test_d_separation_agrees_with_networkx():
    rng = np.random.default_rng(0)
    for _ in range(300):
        graph = nx.DiGraph(np.triu(rng.random((9, 9)) < 0.25, 1))
        start, end, *given = rng.permutation(9)[: rng.integers(2, 7)].tolist()
        separated = Dag(graph.edges).open_walk(start, end, given) is None
        assert separated == nx.is_d_separator(graph, start, end, set(given))


M_BIAS = design_of("u>z u>m v>m v>y z>y m>d p>y", hidden="uv")


def test_m_bias_is_named_and_kept_out_of_the_default():
    assert mark(M_BIAS, []) == "valid"
    assert mark(M_BIAS, ["m"]) == "invalid: m is a collider"
    assert mark(M_BIAS, ["d"]) == "invalid: d is a descendant of a collider"
    assert M_BIAS.default_covariates == ("p",)


def test_every_role():
    design = design_of("x>z x>y i>z p>y z>m m>y z>c y>c m>dm z>dz y>dy x>px", nodes=["b"])
    assert CausalQuery.of(design).roles(design.covariates) == {
        "x": "confounder",
        "i": "instrument",
        "p": "cause of the outcome",
        "m": "mediator",
        "c": "collider",
        "dm": "descendant of a mediator",
        "dz": "descendant of the treatment",
        "dy": "descendant of the outcome",
        "px": "proxy of a confounder",
        "b": "bystander",
    }
    assert design.default_covariates == ("b", "i", "p", "px", "x")
    assert mark(design, ["p"]) == "invalid: x, a confounder, is left out"
    assert mark(design, ["dm", "x"]) == "invalid: dm is a descendant of a mediator"
    assert mark(design, ["dz", "x"]) == "valid"
    assert describe(design)[-1] == "A minimal valid set: x"


def test_a_hidden_confounder_leaves_no_valid_set():
    design = design_of("u>z u>y z>y u>x u>m v>m v>y", hidden="uv")
    assert design.default_covariates == ("x",)
    assert mark(design, ["x"]) == "unidentified"
    assert "Confounder: u (hidden)" in describe(design)
    assert "z <- u -> y stays open" in describe(design)[-1]


def test_marks_without_a_graph_or_a_treatment():
    assert mark(replace(M_BIAS, edges=None), ["m"]) == "assumed"
    assert mark(replace(M_BIAS, treatment=None), ["m"]) == ""


def test_a_declared_cycle_is_refused():
    with pytest.raises(SettingError, match="a -> b -> a") as caught:
        check_edges([("a", "b"), ("b", "a")], "z", "y", "edges")
    assert caught.value.place == ("edges",)
