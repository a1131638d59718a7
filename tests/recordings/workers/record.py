"""Records libraries that run their work in processes of their own. See ../README.md."""

import sys
from functools import partial
from pathlib import Path

from support.recording import FINE, HEALTHY, RECOVERED, at, label, record_cases

HERE = Path(__file__).parent
place = partial(at, programs=HERE / "programs")


def raises(program, code):
    places = place(program, code) + place(program, code, file="<dynamic-code>")
    return label("One task raises.", bug=True, exception="KeyError", at=places)


SEARCH = {
    "healthy": label("Nothing is wrong.", **HEALTHY),
    "raises": raises("search.py", '["income"]'),
    "SIGKILL": label("A worker is killed.", "process-killed", accept=["process-pool-broken"]),
    "SIGSEGV": label("A worker crashes.", "segmentation-fault"),
    "memory": label("A task needs 73 TiB.", "host-out-of-memory"),
    "pickle": label("A task's argument is a lock.", "unpicklable-object"),
    "some_fits": label("Half of a search's fits fail.", **FINE),
    "all_fits": label("All fits meet a NaN.", "input-has-nan"),
    "converges": label("No fit converges.", **HEALTHY),
    "parameter": label("The grid names an unknown parameter.", bug=True, exception="ValueError"),
    "optuna_healthy": label("Nothing is wrong.", **HEALTHY),
    "optuna_raises": raises("search.py", '["gamma"]'),
    "optuna_caught": label("One trial raises, and the study goes on.", **RECOVERED),
    "optuna_nan": label("One trial gives NaN.", **FINE),
    "optuna_all_nan": label("Every trial gives NaN.", "tune-metric-missing"),
}
for library in ("xgboost", "lightgbm"):
    SEARCH |= {
        f"{library}_healthy": label("Nothing is wrong.", **HEALTHY),
        f"{library}_text": label("A column holds text.", "text-in-numeric-column"),
        f"{library}_name": label("A column's name has brackets.", "feature-names-refused"),
        f"{library}_columns": label("A column is missing.", "features-differ-from-fit"),
    }
SEARCH |= {
    "xgboost_inf": label("A value is infinite.", "input-has-nan"),
    "xgboost_labels": label("The labels start at 1.", "labels-not-from-zero"),
    "xgboost_gpu": label("It falls back on the CPU.", **FINE),
    "lightgbm_gpu": label("It was built without CUDA.", "lightgbm-gpu-unavailable"),
}
AGENT = {
    "healthy": label("Nothing is wrong.", **HEALTHY),
    "raises": raises("agent.py", '["speed"]'),
    "SIGKILL": label("An environment's process is killed.", "broken-pipe"),
    "SIGSEGV": label("An environment's process crashes.", "broken-pipe"),
    "old_api": label("A step returns four values.", "gym-api-changed"),
    "shape": label(
        "An observation is too short.", "shape-mismatch", accept=["observation-outside-space", "rows-differ-in-length"]
    ),
    "name": label("The environment is not registered.", "gym-environment-unknown"),
    "version": label("Its version is not registered.", "gym-environment-unknown"),
}
TASKS = {
    "healthy": label("Nothing is wrong.", **HEALTHY),
    "raises": raises("prepare.py", '["label"]'),
    "missing_module": label("A task misses a module.", "missing-module"),
}
SPARK = TASKS | {
    "rdd": raises("prepare.py", '["label"]'),
    "SIGKILL": label("A task's worker is killed each time.", "spark-python-worker-died"),
    "SIGSEGV": label("It crashes each time.", "spark-python-worker-died", accept=["segmentation-fault"]),
    "column": label("A column is missing.", "table-column-missing"),
    "path": label("The input is missing.", "missing-file"),
    "exists": label("The output exists.", "file-already-exists"),
    "heap": label("One list holds a billion rows.", "jvm-out-of-memory"),
    "result": label("It collects too much.", "spark-result-too-large"),
    "cast": label("Text is cast to a number.", "text-in-numeric-column"),
    "pickle": label("A task holds a lock.", "unpicklable-object"),
    "context": label("A task uses the session.", "unpicklable-object"),
    "jvm_killed": label("The JVM is killed.", "spark-driver-died"),
}
DASK = TASKS | {
    "SIGKILL": label("A task's worker is killed each time.", "dask-task-kills-workers"),
    "SIGSEGV": label("It crashes each time.", "dask-task-kills-workers"),
    "worker_memory": label("A task outgrows its worker's limit.", "host-out-of-memory"),
}
ONCE = {"raises": label("A task raises once, and the job gets past it.", **RECOVERED)}
KILLED_ONCE = {"killed": label("A task's worker is killed once.", **FINE)}
PROGRAMS = {
    "search": ("search.py", SEARCH),
    "sb3": ("agent.py sb3", AGENT | {"nan": label("A reward is NaN.", "nan-in-model-output")}),
    "gymnasium": ("agent.py gymnasium", AGENT),
    "spark": ("prepare.py spark", SPARK),
    "dask": ("prepare.py dask", DASK),
    "retried-spark": ("retried.py spark", ONCE | KILLED_ONCE),
    "retried-dask": ("retried.py dask", ONCE | KILLED_ONCE),
    "retried-optuna": ("retried.py optuna", ONCE),
    "retried-sklearn": ("retried.py sklearn", {"raises": label("One fold is not scored.", **FINE)}),
}
CASES = {
    f"{name}-{fault}.log".lower().replace("_", "-"): (f"timeout 90 python {program} {fault}; exit", case)
    for name, (program, faults) in PROGRAMS.items()
    for fault, case in faults.items()
}
MASTER = "spark-class org.apache.spark.deploy.master.Master --host 127.0.0.1 --port 17077 --webui-port 17078"
CASES["spark-no-workers.log"] = (
    f"exec 2> errors; timeout 170 {MASTER} & sleep 10; timeout -s KILL 155 python no_workers.py &>> out; wait",
    label("The master has no workers.", "spark-no-executors", outcomes=["hung"]),
)
LOOKS = {
    "capture.json": f"{sys.executable} -m tracesift capture $! --save look > report",
    "pyspy.log": "py-spy dump --subprocesses --pid $! > look",
    "ctrl-c.log": "kill -INT -- -$!; sleep 8; cp job.log look",
}
STUCK = label(
    "One task waits for a lock.",
    "worker-stuck",
    at=place("stuck.py", "acquire") + place("stuck.py", "acquire", file="<dynamic-code>"),
)
BUSY, STOPPED = label("All tasks compute.", **HEALTHY), label("All tasks compute.", outcomes=["interrupted"])
for library, fault, look, case in [
    *((library, "lock", look, STUCK) for library in ("datasets", "dask") for look in ("capture.json", "pyspy.log")),
    *((library, "busy", look, BUSY) for library in ("datasets", "dask") for look in ("capture.json", "pyspy.log")),
    *((library, "busy", "ctrl-c.log", STOPPED) for library in ("datasets", "dask", "spark")),
]:
    start = f"set -m; python stuck.py {library} {fault} &> job.log & until grep -q ready job.log; do sleep 1; done"
    script = f"exec 2> errors; {start}; sleep 8; {LOOKS[look]}; kill -KILL -- -$!; cat look"
    CASES[f"stuck-{library}-{fault}-{look}"] = script, case


if __name__ == "__main__":
    record_cases(HERE, CASES, SPARK_LOCAL_IP="127.0.0.1")
