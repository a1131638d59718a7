"""One stage of a small pipeline: prepare, train or evaluate."""

import argparse
import json
import logging
import os
import signal
import time
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("stage")
parser.add_argument("--batch", type=int, default=8)
parser.add_argument("--fault")
args = parser.parse_args()
logging.basicConfig(level=logging.INFO, format="%(asctime)s | %(levelname)s | %(message)s")

if args.stage == "prepare":
    Path("features.json").write_text(json.dumps(set(range(64)) if args.fault else list(range(64))))
    logging.info("Wrote 64 rows to features.json")
if args.stage == "train":
    rows = json.loads(Path("features.json").read_text())
    for epoch in range(1, 9):
        logging.info("epoch %d/8 loss=%.4f", epoch, 9 / epoch / (len(rows) // args.batch))
        if epoch == 6 and args.fault == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(3600 if epoch == 6 and args.fault == "stuck" else 0.2)
    Path("model.json").write_text("[0.5]")
if args.stage == "evaluate":
    logging.info("test accuracy %.3f", json.loads(Path("model.json").read_text())[0])
if args.stage == "samples":
    answers = ["RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB", "Segmentation fault (core dumped)"]
    for number, answer in enumerate(answers):
        logging.info("sample %d prompt: 'Why does my job print %s?'", number, answer)
    logging.info("eval results: %s", {"exact_match": 0.5, "errors": 0, "failed": 0, "nan_count": 0, "timeout": 0})
