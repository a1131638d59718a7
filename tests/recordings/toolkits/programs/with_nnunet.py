"""Plans, preprocesses and trains nnU-Net on a few small scans."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import nibabel
import numpy as np
import psutil
import torch

FAULT = sys.argv[1]
RAW = Path("raw/Dataset001_Dots")
PREPARED = Path("prepared/Dataset001_Dots/nnUNetPlans_2d")


def write_scans():
    for folder in ("imagesTr", "labelsTr"):
        (RAW / folder).mkdir(parents=True)
    for number in range(6):
        scan = np.random.default_rng(number).normal(size=(32, 32, 4)).astype("float32")
        mask = (scan > 1).astype("uint8") * (3 if FAULT == "label" and number == 2 else 1)
        mask = mask[:30] if FAULT == "shape" and number == 2 else mask
        nibabel.save(nibabel.Nifti1Image(scan, np.eye(4)), RAW / f"imagesTr/dot_{number}_0000.nii.gz")
        nibabel.save(nibabel.Nifti1Image(mask, np.eye(4)), RAW / f"labelsTr/dot_{number}.nii.gz")
    facts = {"channel_names": {"0": "MR"}, "labels": {"background": 0, "dot": 1}, "file_ending": ".nii.gz"}
    (RAW / "dataset.json").write_text(json.dumps(facts | {"numTraining": 7 if FAULT == "count" else 6}))


def kill_a_worker():
    while not (workers := [one for one in psutil.Process().children() if "tracker" not in str(one.cmdline())]):
        time.sleep(0.1)
    time.sleep(2)
    workers[0].send_signal(signal.SIGKILL)


def train():
    from nnunetv2.run.run_training import get_trainer_from_args

    configuration = "3d_lowres" if FAULT == "configuration" else "2d"
    name = "nnUNetTrainerPlume" if FAULT == "trainer" else "nnUNetTrainer"
    trainer = get_trainer_from_args("1", configuration, 0, name, device=torch.device("cpu"))
    trainer.num_epochs, trainer.num_iterations_per_epoch, trainer.num_val_iterations_per_epoch = 3, 12, 2
    if FAULT == "worker_killed":
        threading.Thread(target=kill_a_worker, daemon=True).start()
    trainer.run_training()


if __name__ == "__main__":
    os.environ |= {"nnUNet_n_proc_DA": "2", "nnUNet_compile": "0"}
    if FAULT != "variables":
        os.environ |= {"nnUNet_raw": "raw", "nnUNet_preprocessed": "prepared", "nnUNet_results": "results"}
    write_scans()
    command = "nnUNetv2_plan_and_preprocess -d 1 -c 2d -np 1 -npfp 1 --verify_dataset_integrity"
    if FAULT != "unplanned" and subprocess.run(command.split()).returncode:
        sys.exit(1)
    if FAULT == "worker_file":
        for path in PREPARED.glob("*.pkl"):
            path.unlink()
    train()
