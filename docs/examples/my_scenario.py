from bakeoff import Simulation


class Fatigue(Simulation):
    noise: float = 1.0

    def simulate(self, n, rng):
        x = rng.uniform(0, 4, n)
        z = rng.random(n) < 0.3 + 0.1 * x
        effect = 1 - 0.25 * x**2
        y = x + z * effect + rng.normal(0, self.noise, n)
        return {"x": x, "z": z, "y": y, "true_effect": effect}
