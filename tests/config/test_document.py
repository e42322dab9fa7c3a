"""What the YAML parser makes of text as people type it."""

import pytest

from bakeoff.cli.drafting import _yaml
from bakeoff.config.document import Document
from bakeoff.errors import BakeoffError


@pytest.fixture
def settings(tmp_path):
    def read(text):
        (tmp_path / "c.yaml").write_bytes(text.encode())
        return Document.read(tmp_path / "c.yaml").settings

    return read


def test_codes_dates_and_names_stay_as_written(settings):
    found = settings("a: [007, 2024_01, 9999-12-31, 2024-02-30, no, 12:30, =]\n1.10: 1\n1.1: 2")
    texts = ["007", "2024_01", "9999-12-31", "2024-02-30", "no", "12:30", "="]
    assert found == {"a": texts, "1.10": 1, "1.1": 2}


def test_numbers_and_merges_are_still_yaml(settings):
    found = settings("a: &base {n: [0, -7, 50_000, 1e3, 0.5, true]}\nb: {<<: *base}")
    assert found["b"] == {"n": [0, -7, 50000, 1000, 0.5, True]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\ndate_format: %d/%m/%Y", ":2: .* single quotes"),
        ('file: "C:\\Users\\t.csv"', ":1: .* single quotes"),
        ("name:\u00a0a\nseeds: 2", ":1: .* no-break"),
        ("a: 1  # \uff1a\n\tb: 2", ":2: .* tab"),
        ("```yaml\na: 1\n```", ":1: .* code block"),
        ("a: \x1b", "control character U.001B"),
        ("1: a\n'1': b", ":2: .*duplicate key"),
    ],
)
def test_a_slip_is_named(settings, text, message):
    with pytest.raises(BakeoffError, match=message):
        settings(text)


def test_what_init_writes_reads_back_the_same(settings):
    values = [
        "007",
        "NULL",
        "a, b",
        "年齢: #1",
        "👩\u200d🔧",
        "a\nb",
        "a " * 99,
        '"\\',
        "",
        1e-7,
        True,
    ]
    assert "\n" not in _yaml(values)
    assert settings(f"a: {_yaml(values)}") == {"a": values}
