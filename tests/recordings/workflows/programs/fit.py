"""Trains three folds. Fold 1 meets $FAULT early, and the others finish after it."""

import os
import signal
import sys
import time
from pathlib import Path

FOLDS = (0, 1, 2)
FAULT = os.environ["FAULT"]
RETRIES = int(FAULT in ("flaky", "always"))


def fit(fold):
    for step in range(1, 9):
        print(f"{time.strftime('%F %T')},000 INFO fit: step {step}/8 loss {2 / step:.3f}", file=sys.stderr, flush=True)
        time.sleep(0.5)
        if (fold, step) == (1, 3) and not (FAULT == "flaky" and Path("tried").exists()):
            Path("tried").touch()
            fail()
    print("Training complete", flush=True)
    Path(f"model{fold}.pt").touch()


def fail():
    if FAULT == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    elif FAULT == "exit":
        sys.exit(1)
    elif FAULT != "none":
        raise KeyError("label")


if __name__ == "__main__":
    fit(int(sys.argv[1]))
