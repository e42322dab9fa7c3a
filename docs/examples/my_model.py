import numpy as np

from bakeoff import Fit, Model, Predictions


class Curve(Fit):
    def __init__(self, effect):
        self.effect = effect

    def predict(self, covariates, treatment=None):
        return Predictions(effect=np.polyval(self.effect, covariates["x"]))


class Polynomial(Model):
    degree: int = 2

    def fit(self, rows, context):
        x, y, z = rows.covariates["x"], rows.outcome, rows.treatment == 1
        return Curve(np.polyfit(x[z], y[z], self.degree) - np.polyfit(x[~z], y[~z], self.degree))
