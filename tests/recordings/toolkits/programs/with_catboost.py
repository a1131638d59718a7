"""Fits CatBoost."""

import os
import signal
import sys

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier

FAULT = sys.argv[1]


class Watcher:
    def after_iteration(self, info):
        if info.iteration == 5 and FAULT == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        return True


table = pd.DataFrame({"size": np.arange(60.0), "colour": ["red", "blue", "green"] * 20})
labels = (table["size"] > (99 if FAULT == "one_class" else 30)).astype(float)
if FAULT == "nan_category":
    table.loc[7, "colour"] = np.nan
if FAULT == "nan_label":
    labels[7] = np.nan
model = CatBoostClassifier(
    10, task_type="GPU" if FAULT == "gpu" else "CPU", cat_features=["colour"] * (FAULT != "text")
)
if FAULT != "unfitted":
    model.fit(table, labels[: 50 if FAULT == "length" else 60], callbacks=None if FAULT == "gpu" else [Watcher()])
print(model.predict(table[["colour"]] if FAULT == "features" else table)[:2])
