"""Builds the pieces of a job's log."""

from pathlib import Path

import tracesift

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "samples"
LIB = "/opt/env/lib/python3.11"

OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB."
LOST_PEER = "RuntimeError: [gloo/transport/tcp/pair.cc:534] Connection closed by peer [192.0.2.4]:4100"
ASSERT = "Loss.cu:250: nll_loss_kernel: block: [0,0,0], thread: [3,0,0] Assertion `t >= 0 && t < n_classes` failed.\n"


def diagnose(*pieces):
    return tracesift.analyze_text("".join(pieces))


def verdict(*pieces):
    diagnosis = diagnose(*pieces).diagnosis
    return diagnosis.outcome, diagnosis.id


def standings(report):
    return {finding.id or finding.exception: finding.standing for one in report.incidents for finding in one.findings}


def frames(*places):
    return "".join(f'  File "{file}", line {line}, in {name}\n    {code}\n' for file, line, name, code in places)


def traceback(error, *inner, rank=None, caught=False):
    outer = [("fit.py", 90, "<module>", "fit()"), ("fit.py", 40, "fit", "step(batch)")]
    text = "Traceback (most recent call last):\n" + frames(*outer[caught:], *inner) + error + "\n"
    return text if rank is None else "".join(f"[rank{rank}]: {line}\n" for line in text.splitlines())


def steps(first, last, loss="0.731"):
    return "".join(f"epoch 1 step {step} loss {loss}\n" for step in range(first, last + 1))


def logged(first, last, day=14, minute=0, pace=1):
    clocks = ((step, *divmod(minute * 60 + (step - first) * pace, 60)) for step in range(first, last + 1))
    return "".join(
        f"2026-03-{day} {9 + minutes // 60:02}:{minutes % 60:02}:{seconds:02},120 - fit - INFO - step {step}/900 loss 0.5\n"
        for step, minutes, seconds in clocks
    )


def bar(*states, total=200):
    return "".join(f"\rEpoch 3: {done // 2}%|#  | {done}/{total} [{clock}<01:00, 2.0it/s]" for done, clock in states)


def watchdog(rank, number=70, operation="ALLREDUCE"):
    return (
        f"[rank{rank}]:[E314 09:30:00.100000000 ProcessGroupNCCL.cpp:616] [Rank {rank}] Watchdog caught collective operation"
        f" timeout: WorkNCCL(SeqNum={number}, OpType={operation}, NumelIn=64, NumelOut=64, Timeout(ms)=600000)"
        " ran for 600010 milliseconds before timing out.\n"
    )


def torchrun(codes, blamed, first_rank=0, host="gpu01"):
    """`codes` holds each local rank's exit code; -15 marks the launcher's own clean-up."""
    head = "W0314 09:30:01.000000 99 torch/distributed/elastic/multiprocessing/api.py:900] "
    text = "".join(
        f"{head}Sending process {500 + local} closing signal SIGTERM\n"
        for local, code in enumerate(codes)
        if code == -15
    )
    text += (
        f"E{head[1:]}failed (exitcode: {codes[blamed]}) local_rank: {blamed} (pid: {500 + blamed}) of binary: python\n"
    )
    text += "Traceback (most recent call last):\n" + frames(
        ("/opt/env/bin/torchrun", 8, "<module>", "sys.exit(main())"),
        (f"{LIB}/site-packages/torch/distributed/run.py", 900, "main", "run(args)"),
    )

    def entry(local):
        return (
            f"[{local}]:\n  time      : 2026-03-14_09:30:01\n  host      : {host}\n"
            f"  rank      : {first_rank + local} (local_rank: {local})\n  exitcode  : {codes[local]} (pid: {500 + local})\n"
        )

    others = "".join(entry(local) for local in range(len(codes)) if local != blamed)
    return (
        f"{text}torch.distributed.elastic.multiprocessing.errors.ChildFailedError: \n======\nfit.py FAILED\n------\n"
        f"Failures:\n{others}------\nRoot Cause (first observed failure):\n{entry(blamed)}======\n"
    )


def worker(number, *inner, name="Process"):
    start = (
        (f"{LIB}/multiprocessing/process.py", 314, "_bootstrap", "self.run()"),
        (f"{LIB}/multiprocessing/process.py", 108, "run", "self._target(*self._args, **self._kwargs)"),
    )
    return f"Process {name}-{number}:\nTraceback (most recent call last):\n{frames(*start, *inner)}KeyboardInterrupt\n"


LOOP = (f"{LIB}/site-packages/torch/utils/data/dataloader.py", 30, "_worker_loop", "r = index_queue.get()")
ON_LOCK = (
    LOOP,
    (f"{LIB}/multiprocessing/queues.py", 364, "get", "with self._rlock:"),
    (f"{LIB}/multiprocessing/synchronize.py", 95, "__enter__", "return self._semlock.__enter__()"),
)
ON_PIPE = (
    LOOP,
    (f"{LIB}/multiprocessing/queues.py", 365, "get", "res = self._reader.recv_bytes()"),
    (f"{LIB}/multiprocessing/connection.py", 395, "_recv", "chunk = read(handle, remaining)"),
)
WAITING = traceback(
    "KeyboardInterrupt",
    (f"{LIB}/site-packages/torch/utils/data/dataloader.py", 190, "__next__", "idx, batch = self.data_queue.get()"),
    (f"{LIB}/queue.py", 171, "get", "self.not_empty.wait()"),
    (f"{LIB}/threading.py", 327, "wait", "waiter.acquire()"),
)
