"""The built-in metrics, by the names that a config uses. All are scored in every study."""

from bakeoff.metrics import decisions, effects, prediction
from bakeoff.metrics.base import Metric

METRICS: dict[str, Metric] = {
    "pred_rmse": prediction.PredictionRMSE(),
    "pred_mae": prediction.PredictionMAE(),
    "log_loss": prediction.LogLoss(),
    "brier": prediction.Brier(),
    "auc": prediction.AUC(),
    "effect_rmse": effects.EffectRMSE(),
    "dr_loss": effects.DRLoss(),
    "r_loss": effects.RLoss(),
    "bias_estimation": effects.BiasEstimation(),
    "average_error": effects.AverageError(),
    "average_abs_error": effects.AverageAbsoluteError(),
    "coverage": effects.Coverage(),
    "interval_width": effects.IntervalWidth(),
    "wrong_choice": decisions.WrongChoice(),
    "regret": decisions.Regret(),
    "policy_value": decisions.PolicyValue(),
    "policy_vs_all": decisions.PolicyVersusAll(),
    "auuc": decisions.AUUC(),
    "qini": decisions.Qini(),
}
