"""Trains MONAI's UNet on random scans. The first argument names the fault."""

import sys
from pathlib import Path

import nibabel
import numpy as np
import torch
from monai import data, losses, transforms
from monai.networks.nets import UNet

fault, workers = sys.argv[1], int(sys.argv[2])
KEYS = ["image", "label"]
scans = []
for number in range(4):
    size = 24 if fault == "sizes" and number == 1 else 16
    scans.append({key: f"{key}{number}.nii.gz" for key in KEYS})
    label = np.random.randint(0, 4 if fault == "classes" else 2, [size] * 3)
    for key, voxels in (("image", np.random.rand(*label.shape)), ("label", label)):
        nibabel.save(nibabel.Nifti1Image(voxels.astype("float32"), np.eye(4)), scans[-1][key])
if fault == "missing":
    Path("image2.nii.gz").unlink()
if fault == "cut":
    Path("image2.nii.gz").write_bytes(Path("image2.nii.gz").read_bytes()[:900])
if fault == "reader":
    scans[2]["image"] = Path("image2.nii.gz").rename("image2.mha")

steps = [transforms.LoadImaged(["image", "mask"] if fault == "key" else KEYS)]
if fault != "channel":
    steps.append(transforms.EnsureChannelFirstd(KEYS))
if fault != "sizes":
    size = {"crop": 32, "odd": 10}.get(fault, 16)
    steps.append(transforms.RandCropByPosNegLabeld(KEYS, "label", [size] * 3))
loader = data.DataLoader(data.Dataset(scans, transforms.Compose(steps)), batch_size=2, num_workers=workers)
model = UNet(3, 1, 2, channels=(4, 8, 16), strides=(2, 2))
dice = losses.DiceLoss(to_onehot_y=fault != "one_hot", softmax=True)
for step, batch in enumerate(loader, 1):
    with torch.no_grad():
        print(f"step {step}/2 loss {dice(model(batch['image']), batch['label']):.4f}", flush=True)
