import pytest

from small_study import ADVI, EXACT

METRICS = ["effect_rmse", "pred_rmse", "bias_estimation", "wrong_choice"]
PUBLISHED = {
    "lightgbm": [0.1025017, 0.5028486, 0.0052223, 0.00804],
    "advi": [0.0578237, 0.5120908, -0.0560588, 0.01690],
    "exact": [0.0114644, 0.5016125, -0.0051361, 0.00090],
}


def test_the_published_one_seed_table(project, reference_data):
    scenario = {
        "file": str(reference_data / "article/train.csv.gz"),
        "test_file": str(reference_data / "article/test.csv.gz"),
        "treatment": "z",
        "outcome": "y",
        "covariates": ["x"],
        "true_effect": "true_effect",
    }
    models = {"lightgbm": {"kind": "lightgbm"}, "advi": ADVI, "exact": EXACT}
    project.write({"scenarios": {"article": scenario}, "models": models, "metrics": METRICS})
    project.run()
    values = project.table("metrics").set_index(["model", "metric"]).value
    for model, published in PUBLISHED.items():
        assert values[model][METRICS].tolist() == pytest.approx(published, abs=1e-6)
