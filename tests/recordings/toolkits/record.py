"""Records Composer, AutoGluon, CatBoost, RLlib and nnU-Net. See ../README.md."""

from pathlib import Path

from support.recording import FINE, HEALTHY, RECOVERED, at, fault_cases, label, record_cases

HERE = Path(__file__).parent
WELL = label("Nothing is wrong.", **HEALTHY)
KILLED = label("The process is killed.", "process-killed")
ON_LOOPBACK = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "GLOO_SOCKET_IFNAME": "lo"}


def raises(program, **fields):
    place = at(program, "plume", HERE / "programs")
    return label("The job's own code raises.", bug=True, exception="KeyError", at=place, **fields)


COMPOSER = {
    "healthy": WELL,
    "raises": raises("with_composer.py"),
    "killed": KILLED,
    "nan": label("The loss turns NaN.", "non-finite-loss"),
    "duration": label("The duration is misspelt.", bug=True, exception="ValueError"),
    "folder": label("The folder holds an earlier run's checkpoint.", "output-folder-exists"),
    "resume": label("It is to resume, and has no run name.", bug=True, exception="ValueError"),
    "microbatch": label("Only a GPU can find its own microbatch size.", bug=True, exception="ValueError"),
    "checkpoint": label("The checkpoint is missing.", "missing-file"),
    "precision": label("Half precision is asked of a CPU.", "half-precision-needs-gpu"),
    "gpu": label("There is no GPU.", "cuda-no-device"),
}
LAUNCHED = {
    "healthy": WELL,
    "raises_on_0": raises("with_composer.py", rank=0),
    "raises_on_1": raises("with_composer.py", rank=1),
    "memory_on_1": label("Rank 1 asks for too much memory.", "host-out-of-memory", rank=1),
    "killed_on_1": KILLED | {"rank": 1},
    "segfault_on_1": label("Rank 1 crashes.", "segmentation-fault", rank=1),
    "stall_on_1": label("Rank 1 stalls.", "collective-timeout", blameless=True),
    "sampler": label("The loader has no distributed sampler.", bug=True, exception="ValueError"),
}
NO_MODEL = "autogluon-no-model-trained"
AUTOGLUON = {
    "healthy": WELL,
    "one_fails": label("One model of three fails.", **RECOVERED),
    "last_fails": label("The last model fails.", **RECOVERED),
    "package": label("One model's package is missing.", **FINE),
    "all_fail": label("Every model has a bad setting.", NO_MODEL),
    "time": label("There is no time to fit anything.", NO_MODEL),
    "memory": label("No model fits into the memory that is allowed.", NO_MODEL),
    "column": label("The label's column is misnamed.", "table-column-missing"),
    "nan_label": label("A label is NaN.", "input-has-nan"),
    "features": label(
        "A column is missing at prediction.", "features-differ-from-fit", accept=["table-column-missing"]
    ),
    "no_predictor": label("The saved predictor is missing.", "missing-file"),
}
CATBOOST = {
    "healthy": WELL,
    "killed": KILLED,
    "text": label("A column of words is not declared.", "text-in-numeric-column"),
    "nan_category": label("A category is NaN.", "input-has-nan"),
    "nan_label": label("A label is NaN.", "input-has-nan"),
    "one_class": label("All labels are alike.", "class-missing-from-split"),
    "length": label("There are fewer labels than rows.", bug=True, exception="CatBoostError"),
    "gpu": label("There is no GPU.", "cuda-no-device", accept=["cuda-driver-too-old"]),
    "unfitted": label("It predicts before it is fitted.", "estimator-not-fitted"),
    "features": label("A column is missing at prediction.", bug=True, exception="CatBoostError"),
}
RLLIB = {
    "healthy": WELL,
    "raises": raises("with_rllib.py"),
    "raises_restarted": label("The environment raises once, and its runner is restarted.", **RECOVERED),
    "killed": label("The runner is killed.", "ray-worker-died", accept=["process-killed"]),
    "killed_restarted": label("The runner is killed once, and is restarted.", **RECOVERED),
    "file": label("The environment lacks a file.", "missing-file"),
    "name": label("No environment has that name.", "gym-environment-unknown"),
    "old_api": label("The environment has Gym's old interface.", "gym-api-changed"),
    "shape": label("An observation has another shape than its space.", "observation-outside-space"),
    "nan": label("Observations turn NaN.", "cuda-assert-probability-range"),
}
NOT_PREPARED = "nnunet-dataset-not-prepared"
NNUNET = {
    "healthy": WELL,
    "variables": label("Its environment variables are not set.", NOT_PREPARED),
    "label": label("A mask holds an unknown label.", NOT_PREPARED),
    "shape": label("A mask has another shape than its scan.", NOT_PREPARED),
    "count": label("The number of cases is wrong.", NOT_PREPARED),
    "unplanned": label("It trains before preprocessing.", NOT_PREPARED, accept=["missing-file"]),
    "configuration": label("The plans have no such configuration.", NOT_PREPARED),
    "trainer": label("No trainer has that name.", "registry-name-unknown"),
    "worker_file": label("A loader's worker lacks a file.", "missing-file"),
    "worker_killed": label("A loader's worker is killed.", "dataloader-worker-exited"),
}
CASES = fault_cases(
    with_composer=COMPOSER, with_autogluon=AUTOGLUON, with_catboost=CATBOOST, with_rllib=RLLIB, with_nnunet=NNUNET
) | {
    f"launched-{fault}.log".replace("_", "-"): (f"composer -n 2 with_composer.py {fault}", case)
    for fault, case in LAUNCHED.items()
}

if __name__ == "__main__":
    record_cases(HERE, CASES, **ON_LOOPBACK)
