"""Tunes scikit-learn, XGBoost and LightGBM models, in joblib's worker processes."""

import os
import signal
import sys
import threading
import time

import numpy as np
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score

fault = sys.argv[1]
rows = np.random.default_rng(0).normal(size=(60, 4))
labels = (rows[:, 0] > 0).astype(int)


def features(shard, lock=None):
    time.sleep(0.2)
    if shard == 5 and fault == "raises":
        return {"age": 1}["income"]
    if shard == 5 and fault.startswith("SIG"):
        os.kill(os.getpid(), getattr(signal, fault))
    if shard == 5 and fault == "memory":
        return np.ones((10**7, 10**6))
    return shard


def search(model, grid):
    found = GridSearchCV(model, grid, n_jobs=2, cv=3, verbose=2).fit(rows, labels)
    print("Best parameters:", found.best_params_, "score:", found.best_score_)


def objective(trial):
    strength = trial.suggest_float("C", 0.1, 10)
    if fault == "optuna_all_nan" or (trial.number == 2 and fault == "optuna_nan"):
        return float("nan")
    if trial.number == 2 and fault != "optuna_healthy":
        return {"C": strength}["gamma"]
    return cross_val_score(LogisticRegression(C=strength), rows, labels).mean()


if fault.startswith("optuna"):
    import optuna

    study = optuna.create_study()
    study.optimize(objective, n_trials=6, catch=(KeyError,) if fault == "optuna_caught" else ())
    print(study.best_params)
elif fault.startswith(("xgboost", "lightgbm")):
    from lightgbm import LGBMClassifier
    from pandas import DataFrame
    from xgboost import XGBClassifier

    table = DataFrame(rows, columns=["a", "b", "c", "d[0]" if "name" in fault else "d"])
    if "text" in fault:
        table["city"] = "Lyon"
    if "inf" in fault:
        table.loc[3, "a"] = np.inf
    model = (XGBClassifier if "xgboost" in fault else LGBMClassifier)(
        n_estimators=8, device="cuda" if "gpu" in fault else "cpu"
    )
    model.fit(table, labels + ("labels" in fault), eval_set=[(table, labels + ("labels" in fault))])
    print(model.predict(table.iloc[:3, :3] if "columns" in fault else table[:3]))
elif fault == "some_fits":
    search(LogisticRegression(), {"C": [-1, 1]})
elif fault == "all_fits":
    rows[3, 1] = np.nan
    search(LogisticRegression(), {"C": [1, 2]})
elif fault == "converges":
    search(LogisticRegression(max_iter=1), {"C": [1, 2]})
elif fault == "parameter":
    search(LogisticRegression(), {"depth": [1, 2]})
else:
    lock = threading.Lock() if fault == "pickle" else None
    print(Parallel(n_jobs=2, verbose=10)(delayed(features)(shard, lock) for shard in range(12)))
