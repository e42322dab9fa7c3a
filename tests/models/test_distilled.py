"""Students: their tables against the plain model, and their answers against the teacher's."""

import numpy as np
import pandas as pd

from bakeoff import Context, Predictions
from bakeoff.core.overlap import Overlap
from bakeoff.models.distilled.lacking import learn_lacking
from bakeoff.models.distilled.lookup import Lookup
from bakeoff.models.distilled.student import Student
from policies import customers, policy_of


def table_of(n, seed):
    rng = np.random.default_rng(seed)
    gaps = rng.random(n) < 0.1
    return pd.DataFrame(
        {
            "a": rng.normal(size=n) * (1 + seed),
            "b": np.where(gaps, np.nan, rng.poisson(2, n)),
            "c": pd.Categorical.from_codes(rng.integers(-1, 45, n), [*map(str, range(45))]),
            **{f"noise {at}": rng.normal(size=n) for at in range(8)},
            "d": np.where(gaps & (seed > 0), np.nan, rng.integers(-1, 2, n)),
        }
    )


def test_the_tables_give_what_the_additive_model_and_lightgbm_do_in_any_batch():
    lesson, new = table_of(3000, 0), table_of(3000, 1)
    inner = lesson.a * (1 + lesson.d) / 3 + lesson.b.fillna(-2) / 4 + lesson.c.cat.codes % 3
    rng, shapes = np.random.default_rng(0), (np.exp, np.sin, np.sign, np.zeros_like)
    students = [Student.learn(lesson, shape(inner.to_numpy() - 1), rng) for shape in shapes]
    students.append(Student.learn(lesson[["d"]], lesson.d.to_numpy(), rng))
    numbers = students[0].trees.layout.numbers(new)
    for some in (students, students[:1], students[3:]):
        lookup = Lookup(some)
        plain = [own.additive.scores(new)[0] + own.trees.scores(new) for own in some]
        np.testing.assert_allclose(fast := lookup.scores(numbers), plain, rtol=1e-9, atol=1e-9)
        for start in range(0, 3000, 50):
            rows = slice(start, start + 1 + start % 3)
            assert (
                lookup.scores({k: own[rows] for k, own in numbers.items()}) == fast[:, rows]
            ).all()


def test_autos_student_keeps_its_effects_and_intervals_on_new_rows():
    policy = policy_of("auto", customers(600))
    student, new = policy.fit, policy.schema.of_frame(customers(2000, seed=1)).covariates
    effect = student.teacher.predict(new).effect
    assert np.mean((student.predict(new).effect - effect) ** 2) < 0.01 * effect.var()
    widths = [np.diff(fit.row_intervals(new), axis=0) for fit in (student, student.teacher)]
    assert np.quantile(np.abs(widths[0] / widths[1] - 1), 0.95) < 0.1


def test_the_student_of_overlap_finds_a_slanted_region():
    class Closed:
        def predict(self, table):
            chance = np.where(table.a - table.e > 1.5, 0.01, 0.5)
            return Predictions(chances=np.column_stack([chance, 1 - chance]))

    past, new = (
        table_of(2000, 0).assign(e=np.random.default_rng(s).normal(size=2000)) for s in (7, 8)
    )
    student = learn_lacking([Closed()], Overlap((), (0.05, 0.05), (), 0), past, Context(1))
    found = Lookup([student]).scores(student.trees.layout.numbers(new))[0] > 0
    assert np.mean(found == (new.a - new.e > 1.5)) > 0.98
