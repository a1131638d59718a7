"""What each server calls. A request's `text` picks the fault."""

import os
import signal
import time

LABELS = {"cat": 0, "dog": 1}


def load():
    if os.environ.get("FAULT") == "no-weights":
        open("weights/model.bin").close()


def predict(text):
    if text == "stall":
        time.sleep(600)
    if text == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    return str(LABELS[text])
