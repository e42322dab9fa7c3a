import io
import os
import shutil

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from bakeoff.cli.results import print_results
from bakeoff.execution.stages.summarise import summarise
from bakeoff.report import comparison, render
from bakeoff.report.densities import smoothed
from bakeoff.report.figure import Figure
from bakeoff.report.page import render_report
from bakeoff.report.panels import usual_range
from bakeoff.report.style import DPI, house_style, model_colours
from bakeoff.report.tiles import draw_tiles
from bakeoff.summary.csv import csv_bytes, read_csv
from harness import compute, tables_of
from made_up import WORLD, doctored_config

AWKWARD = ["<script>alert(1)</script>", "$x_{$", "=1+1", "勾配ブースティング", "_[bold]a$b$"]


def crowded_config(folder):
    """Twelve models: awkward names, a long one, one that diverges and two that fail."""
    models = {name: {"bias": 0.1 * i} for i, name in enumerate(AWKWARD)}
    models |= {f"model {i}": {"noise": 0.1 * i, "bias": 0.2} for i in range(1, 4)}
    models |= {
        "a very long name for a model with many settings": {"bias": -0.3},
        "diverges": {"bias": 0.25, "diverges_on": 1},
        "flaky": {"bias": 0.4, "fails_every": 4},
        "broken": {"fails_every": 1},
    }
    return doctored_config(folder, models, description="<img src=x> 日本語")


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crowded")
    study = compute(crowded_config(folder), folder)
    tables = tables_of(study)
    files = render.render_figures(study, tables)
    (folder / "report.html").write_bytes(render_report(study, tables, files))
    return study, tables, files, folder / "report.html"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("chromium and chromedriver are not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = (
        "headless disable-gpu disable-quic no-first-run disable-background-networking "
        "disable-component-update disable-sync"
    )
    for flag in [*flags.split(), *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    options.add_argument(f"--user-data-dir={tmp_path_factory.mktemp('profile')}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        opened.set_network_conditions(offline=True, latency=0, throughput=0)
        yield opened


@pytest.mark.parametrize("width", [1280, 375])
def test_the_page_works_offline_at_any_width_and_names_stay_text(crowded, browser, width):
    device = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", device)
    browser.get(crowded[3].as_uri())
    page = browser.execute_script("""
        document.querySelectorAll("details").forEach(fold => fold.open = true);
        return {
            text: document.body.innerText,
            verdict: document.querySelector("#verdict").innerText,
            images: [...document.images].map(image => image.naturalWidth),
            scripts: document.scripts.length,
            fetched: performance.getEntriesByType("resource").length,
            width: document.documentElement.scrollWidth,
        }""")
    assert browser.get_log("browser") == []
    assert (page["scripts"], page["fetched"]) == (0, 0)
    assert page["width"] <= width
    assert len(page["images"]) == len(crowded[2]) - 1 and min(page["images"]) > 0
    assert f"{AWKWARD[0]} wins the decision" in page["verdict"]
    for text in [*AWKWARD, "<img src=x> 日本語", "<b>R-hat</b> is too high"]:
        assert text in page["text"]


def test_every_model_keeps_its_own_colour_in_the_figures(crowded):
    study, _, files, _ = crowded
    colours = model_colours(study)
    assert len(set(colours.values())) == 12
    for name in ("densities", "zip"):
        image = Image.open(io.BytesIO(files[f"figures/{name}.png"]))
        used = {"#{:02X}{:02X}{:02X}".format(*rgb) for _, rgb in image.getcolors(1 << 24)}
        assert colours[AWKWARD[0]] in used
        if name == "densities":
            assert used >= {colour for model, colour in colours.items() if model != "broken"}


def test_names_stay_text_in_the_csvs_and_at_the_terminal(crowded, tmp_path, monkeypatch, capsys):
    study, tables, _, _ = crowded
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    folder = tmp_path / "results" / study.name
    folder.mkdir(parents=True)
    for name, table in tables.items():
        (folder / f"{name}.csv").write_bytes(csv_bytes(table))
    assert b'"\'=1+1"' in (folder / "summary.csv").read_bytes()
    assert set(read_csv(folder / "summary.csv")["model"]) >= set(AWKWARD)
    print_results(study, summarise(study)[1])
    printed = capsys.readouterr().out
    assert all(name in printed for name in AWKWARD) and "(7 failed)" in printed
    assert max(map(len, printed.splitlines())) <= 80


def drawn(text, monkeypatch):
    figure = Figure("f", "comparison", "", "", lambda sheet: sheet.text(0.1, 0.3, text), (2, 1))
    monkeypatch.setattr(render, "_queue", [(figure, text)])
    with house_style():
        return render._draw(0)


def test_figures_spell_japanese_and_never_read_math(monkeypatch, caplog):
    # Missing glyphs of one script all look alike.
    assert drawn("日本", monkeypatch) != drawn("東京", monkeypatch)
    assert drawn("$x_{$", monkeypatch) != drawn("", monkeypatch)
    assert not caplog.records


def test_a_big_grid_makes_few_figures_with_safe_names_on_any_number_of_cores(tmp_path):
    world = {**WORLD, "vary": {"sd": [0.1, 0.2, 0.3], "n_train": [20, 30]}}
    config = doctored_config(tmp_path, {"a": {}, "b": {"bias": 1}}, seeds=2, metrics=["regret"])
    study = compute({**config, "scenarios": {"../a b": world}}, tmp_path)
    tables = tables_of(study)
    files = render.render_figures(study, tables, 2)
    assert {"figures/winners-_a_b.png", "figures/trends-_a_b.png"} <= set(files)
    assert sum("densities" in path for path in files) == 2
    assert files == render.render_figures(study, tables, 1)
    assert b"The winner in each cell" in render_report(study, tables, files)


def test_one_draw_gets_no_win_rates_and_no_coverage(tmp_path):
    def figures(seeds):
        study = compute(
            doctored_config(tmp_path, {"a": {}, "b": {"bias": 1}}, seeds=seeds), tmp_path
        )
        return {figure.name for figure in comparison.figures(study, tables_of(study))}

    assert figures(2) - figures(1) == {"wins", "zip"}


def test_a_tiles_text_is_in_the_middle_of_its_tile(monkeypatch):
    def draw(sheet):
        sheet.set_layout_engine("none")
        axes = sheet.add_axes((0, 0, 1, 1), xticks=[], yticks=[])
        draw_tiles(axes, np.ones((2, 4, 4)), {(0, 2): "$0_{$"}, 9)

    monkeypatch.setattr(render, "_queue", [(Figure("f", "grid", "", "", draw, (4, 2)), "")])
    with house_style():
        ink = np.asarray(Image.open(io.BytesIO(render._draw(0))).convert("L")) < 200
    middles = [(at.min() + at.max()) / 2 / DPI for at in ink.nonzero()]
    assert middles == pytest.approx([0.5, 2.5], abs=0.03)


def test_the_binned_density_is_the_exact_one():
    values = np.random.default_rng(0).normal(5, 1, 300)
    x, height = smoothed(values, (0, 10))
    width = 0.9 * min(values.std(), stats.iqr(values) / 1.34) * 300**-0.2
    exact = stats.norm.pdf(x[:, None], values, width).mean(axis=1)
    assert height == pytest.approx(exact, abs=0.003)


def test_a_diverged_fit_does_not_flatten_the_others():
    usual = np.linspace(1, 2, 50)
    for groups in ([usual, np.append(usual, 1e12)], [usual, usual, usual * 1e9]):
        low, high = usual_range(groups)
        assert 0.5 < low < 1 and 2 < high < 2.5


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize(
    ("models", "settings", "words"),
    [
        ({"a": {"fails_every": 1}, "b": {"fails_every": 1}}, {}, "every fit failed"),
        ({"a": {}}, {"seeds": 1, "metrics": ["auc"]}, "Only a can be judged"),
        ({"a": {"scale": 1e150}, "b": {"scale": 0}}, {"seeds": 12}, "b wins"),
    ],
)
def test_a_study_with_little_to_show_still_has_a_report(tmp_path, models, settings, words):
    study = compute(doctored_config(tmp_path, models, **{"seeds": 2, **settings}), tmp_path)
    tables = tables_of(study)
    assert words in render_report(study, tables, render.render_figures(study, tables)).decode()
