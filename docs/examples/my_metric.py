import numpy as np

from bakeoff import Metric


class WorstError(Metric):
    question = "individual_effects"
    better = "lower"
    needs = ("effect", "true_effect")

    def score(self, answers, reference):
        return np.abs(answers.effect - reference.true_effect).max()
