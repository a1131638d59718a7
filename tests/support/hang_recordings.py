"""Recorded evidence of hung and healthy jobs, as named files, with what `analyze` makes of it."""

from pathlib import Path

import tracesift

FOLDER = Path(__file__).parents[1] / "recordings" / "hangs"
HUNG = [
    "straggler-native",  # py-spy's text
    "mismatch-json",  # py-spy's JSON
    "groups-recorder",  # flight recorders as pickles
    "frozen-recorder-json",
    "loader-capture.json",
    "timeout",  # flight recorders beside the job's log
]
HEALTHY = ["slow-capture.json", "slow-recorder"]


def files_of(case):
    path = FOLDER / case
    return [(file.name, file.read_bytes()) for file in (sorted(path.iterdir()) if path.is_dir() else [path])]


def diagnosis_of(case):
    return tracesift.analyze(FOLDER / case).diagnosis
