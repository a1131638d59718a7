"""Fits AutoGluon's tabular predictor, which logs a model's error and goes on to the next."""

import sys

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

FAULT = sys.argv[1]
MODELS = {
    "one_fails": {"RF": {"max_depth": -3}, "GBM": {}, "KNN": {}},
    "last_fails": {"GBM": {}, "XT": {"max_depth": -3}},
    "all_fail": {"RF": {"max_depth": -3}, "XT": {"max_depth": -3}},
    "package": {"GBM": {}, "XGB": {}},
}

table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 4)), columns=list("abcd"))
table["label"] = (table["a"] > 0).astype(int).where(table.index != (7 if FAULT == "nan_label" else -1))
if FAULT == "no_predictor":
    TabularPredictor.load("earlier")
predictor = TabularPredictor("target" if FAULT == "column" else "label", path="fitted")
predictor.fit(
    table,
    hyperparameters=MODELS.get(FAULT, {"GBM": {}, "RF": {}}),
    time_limit=0.001 if FAULT == "time" else 60,
    ag_args_fit={"max_memory_usage_ratio": 1e-9} if FAULT == "memory" else None,
)
print(predictor.predict(table.drop(columns="b") if FAULT == "features" else table).head(2))
