"""What `bakeoff run` prints at the end: a small table, and the verdict."""



from bakeoff.study import Study

MOST_SCENARIOS = 3
MOST_METRICS = 5


def print_results(study: Study) -> None:
    pass
