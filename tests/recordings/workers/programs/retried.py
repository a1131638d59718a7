"""One task fails once, and the job gets past it and prints its result."""

import os
import signal
import sys
from pathlib import Path

library, fault = sys.argv[1:]


def fetch(row):
    if row == 5 and not Path("tried").exists():
        Path("tried").touch()
        if fault == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        raise ConnectionResetError(104, "Connection reset by peer")
    return row


if __name__ == "__main__" and library == "spark":
    from pyspark import SparkConf, SparkContext

    with SparkContext("local[2,2]", conf=SparkConf().set("spark.ui.enabled", "false")) as spark:
        print(spark.parallelize(range(8), 4).map(fetch).collect())
elif __name__ == "__main__" and library == "dask":
    from distributed import Client

    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1") as client:
        print(client.gather(client.map(fetch, range(8), retries=1)))
elif library == "optuna":
    import optuna

    study = optuna.create_study()
    study.optimize(lambda trial: fetch(trial.number) + trial.suggest_float("x", 0, 1), 6, catch=OSError)
    print(study.best_params)
elif library == "sklearn":
    from sklearn.dummy import DummyClassifier
    from sklearn.model_selection import cross_val_score

    folds = iter(range(3, 6))
    print(cross_val_score(DummyClassifier(), [[0]] * 6, [0, 1] * 3, cv=3, scoring=lambda *_: fetch(next(folds))))
