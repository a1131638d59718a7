"""Trains a detector with Ultralytics on drawn squares. The first argument names the fault."""

import sys
from pathlib import Path

import yaml
from PIL import Image, ImageDraw
from ultralytics import YOLO

fault = sys.argv[1]
root = Path("squares").resolve()
for part in ("train", "val"):
    images, labels = root / "images" / part, root / ("notes" if fault == "no_labels" else "labels") / part
    images.mkdir(parents=True)
    labels.mkdir(parents=True)
    for number in range(0 if fault == "no_images" else 8):
        image = Image.new("RGB", (64, 64))
        ImageDraw.Draw(image).rectangle((16, 16, 48, 48), "red")
        image.save(images / f"{number}.jpg")
        line = {"class": "3 .5 .5 .5 .5", "pixels": "0 32 32 32 32"}.get(fault, "0 .5 .5 .5 .5")
        (labels / f"{number}.txt").write_text(line)
    if fault == "one_corrupt":
        (images / "2.jpg").write_text("<html>")
data = {"path": str(root), "train": "images/train", "val": "images/val", "names": ["square"]}
data |= {"path": {"val": "images/valid"}, "names": {"nc": 2}}.get(fault, {})
if fault == "key":
    del data["val"]
Path("squares.yaml").write_text(yaml.dump(data))
changes = {"device": {"device": 0}, "argument": {"batch_size": 4}, "no_yaml": {"data": "square.yaml"}}
settings = {"data": "squares.yaml", "epochs": 2, "imgsz": 64, "batch": 4, "plots": False, "workers": 0}
model = YOLO("yolo11n-seg.yaml" if fault == "task" else "yolo11n.yaml")
model.train(**settings | changes.get(fault, {}))
if fault == "source":
    model.predict("street.jpg")
