"""Trains with fastai."""

from common import FAULT, Net, Points
from fastai.vision.all import (
    CrossEntropyLossFlat,
    DataLoaders,
    ImageDataLoaders,
    Learner,
    SaveModelCallback,
    accuracy,
    accuracy_multi,
    load_learner,
)

if FAULT == "no_images":
    ImageDataLoaders.from_folder(".", valid_pct=0.2)
if FAULT == "no_export":
    load_learner("export.pkl")
data = DataLoaders.from_dsets(Points(), Points(), bs=8, num_workers=2 * (FAULT == "file"))
learner = Learner(data, Net(), CrossEntropyLossFlat(), metrics=accuracy_multi if FAULT == "metric" else accuracy)
learner.fit(6, cbs=[SaveModelCallback(monitor="f1_score")] if FAULT == "monitor" else [])
