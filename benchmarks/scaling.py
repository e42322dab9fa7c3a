"""Seeds, rows and blocks

The default scenario from an empty cache, with the report. The seed test has 500 + 500 rows and the
exact linear model. The row test has 20 seeds, LightGBM and the exact linear model. The block test
fits both to one block of 50,000 + 50,000 rows, and gives the memory of the largest process.
"""

from measuring import cold_run, default_study, print_table


def study(seeds, rows, models, **settings):
    config = default_study()
    config["scenarios"]["confounded"].update(n_train=rows, n_test=rows)
    config["models"] = {name: config["models"][name] for name in models}
    return config | {"seeds": seeds, **settings}


def main():
    both = ["lightgbm", "linear_exact"]
    few, many = (cold_run(study(n, 500, ["linear_exact"])).wall for n in (1000, 10_000))
    short, long = (cold_run(study(20, n, both, seeds_per_job=10)).wall for n in (50_000, 500_000))
    small, large = (
        cold_run(study(n, 50_000, both, seeds_per_job=n, report=False)).peak_mb for n in (5, 100)
    )
    print_table(
        ["", "smaller", "larger", "ratio", "target"],
        [
            [
                "1,000 and 10,000 seeds",
                f"{few:.1f} s",
                f"{many:.1f} s",
                f"{many / few:.1f}×",
                "11× or less",
            ],
            [
                "50,000 and 500,000 rows",
                f"{short:.1f} s",
                f"{long:.1f} s",
                f"{long / short:.1f}×",
                "12× or less",
            ],
            [
                "Blocks of 5 and 100 seeds",
                f"{small:.0f} MB",
                f"{large:.0f} MB",
                f"{large / small:.2f}×",
                "no growth",
            ],
        ],
    )


if __name__ == "__main__":
    main()
