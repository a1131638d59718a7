"""Prepares a data set with `datasets`. The argument picks what goes wrong."""

import json
import sys
from pathlib import Path

from datasets import Dataset

FAULT = sys.argv[1]


def split_words(batch):
    return {"word": [word for text in batch["text"] for word in text.split()]}


def count_words(row):
    return {"words": len(row["content" if FAULT == "column" else "text"].split())}


lines = [json.dumps({"text": f"row number {number}"}) for number in range(200)]
if FAULT == "bad-line":
    lines[120] = lines[120][:14]
Path("rows.jsonl").write_text("\n".join(lines))
rows = Dataset.from_json("rows.jsonl", cache_dir="cache")
rows.map(split_words if FAULT == "lengths" else count_words, batched=FAULT == "lengths", num_proc=2)
