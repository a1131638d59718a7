import pytest
from support.job_logs import OOM, diagnose, steps, torchrun, traceback
from support.triage_jobs import XID, syslog

from tracesift.triage.hosts import expand, hardware_faults

ECC = "RuntimeError: CUDA error: uncorrectable ECC error encountered"
CANCELLED = "slurmstepd: error: *** JOB 81 ON gpu01 CANCELLED AT 2026-03-14T09:30:00 DUE TO NODE FAILURE ***\n"


@pytest.mark.parametrize(
    ("log", "hosts"),
    [
        (syslog("gpu07"), ["gpu07"]),
        (f"2026-03-14T09:30:00.120044+00:00 gpu07.example.org kernel: {XID}", ["gpu07"]),
        (f"[8120.441020] {XID}", [None]),
        (syslog("gpu07") + steps(1, 60), ["gpu07"]),
        ("srun: error: Node failure on gpu11\n" + CANCELLED, ["gpu11"]),
        ("srun: error: Node failure on gpu[09-10]\n", ["gpu09", "gpu10"]),
        (CANCELLED, [None]),  # gpu01 only reports it
        (f"Mar 14 09:30:00 gpu01 slurmstepd[40]: {CANCELLED.removeprefix('slurmstepd: ')}", [None]),
        ("Mar 14 09:30:00 head slurmctld[12]: Killing JobId=81 on failed node gpu11\n", ["gpu11"]),
        (traceback(ECC, rank=1) + torchrun([-15, 1], 1, host="gpu05.example.org"), ["gpu05"]),
        (
            "gpu09:4410:4502 [2] misc/cudawrap.cc:60 NCCL WARN Cuda failure 'uncorrectable ECC error encountered'\n",
            ["gpu09"],
        ),
        (traceback(ECC) + torchrun([-15, 1], 1, host="gpu05"), ["gpu05"]),
        (traceback(ECC) + "srun: error: gpu05: task 3: Exited with exit code 1\n", ["gpu05"]),
        (traceback(ECC, rank=3) + "srun: error: gpu05: task 3: Exited with exit code 1\n", ["gpu05"]),
        (f"[8120.441020] {XID}" + torchrun([-15, 1], 1, host="gpu05"), ["gpu05"]),
        (traceback(OOM, rank=1) + torchrun([-15, 1], 1), []),
        (syslog("gpu07", "NVRM: Xid (PCI:0000:3b:00): 45, pid=812, name=python, Ch 00000010\n"), []),
    ],
)
def test_the_host_at_fault(log, hosts):
    assert [fault.host for fault in hardware_faults(diagnose(log))] == hosts


def test_host_lists():
    assert list(expand("gpu[08-10,12]-ib,cpu3")) == ["gpu08-ib", "gpu09-ib", "gpu10-ib", "gpu12-ib", "cpu3"]
    for odd in ("n[1-999999999]", "n[9-1]", "r[1-2]n[1-2]"):
        assert list(expand(odd)) == [odd]
