"""What a scheduler prints around a job's output says nothing of whether its program went on."""

import pytest
from support.job_logs import OOM, diagnose, logged, steps, traceback, verdict

import tracesift

RULE = "-" * 60 + "\n"
SCRIPT = """#BSUB -q gpu
# on CUDA out of memory, halve the batch
test -d data || echo "ERROR: data not found"
CUDA_VISIBLE_DEVICES=0 python fit.py
echo "Training finished"
"""
LSF = f"""{RULE}Sender: LSF System <lsfadmin@node7>
Subject: Job 81: <fit> in cluster <c> Done

Job <fit> was submitted from host <login1> by user <dev> in cluster <c> at Mon Mar  9 07:00:00 2026
</home/dev> was used as the home directory.
</home/dev/fit> was used as the working directory.
Started at Mon Mar  9 07:00:01 2026
Terminated at Mon Mar  9 07:10:00 2026

Your job looked like:

{RULE}# LSBATCH: User input
{SCRIPT}{RULE}
Successfully completed.

Resource usage summary:

    CPU time :                                   0.39 sec.

The output (if any) is above this job summary.
"""
SEFF = """
JOB STATISTICS
==============
Job ID: 81
Cluster: c
User/Group: dev/dev
State: COMPLETED (exit code 0)
Nodes: 1
Cores per node: 8
CPU Utilized: 00:01:00
CPU Efficiency: 12.50% of 00:08:00 core-walltime
Job Wall-clock time: 00:01:00
Memory Utilized: 3.10 GB
"""
EPILOG = f"""{RULE}Begin Slurm Epilog: Mar-09-2026 07:10:00
Job ID:        81
User ID:       dev
Account:       lab
Job name:      fit
Rsrc Used:     cput=00:00:12,vmem=8K,walltime=00:00:03,mem=0,energy_used=0
Partition:     gpu
{RULE}"""
PBS = f"""
{RULE}                  Resource Usage on 2026-03-09 07:10:00:
   Job Id:             81.pbs
   Exit Status:        0
   Walltime requested: 00:25:00            Walltime Used: 00:19:06
{RULE}"""
TIME = "\nreal\t2m3.456s\nuser\t1m0.000s\nsys\t0m1.000s\n"
every_report = pytest.mark.parametrize(
    "report", [LSF, SEFF, EPILOG, PBS, TIME], ids=["lsf", "seff", "epilog", "pbs", "time"]
)


@every_report
@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (steps(1, 9) + traceback(OOM), "cuda-out-of-memory"),
        (steps(1, 9) + traceback(OOM, caught=True), "cuda-out-of-memory"),
        ("python: can't open file '/home/dev/fti.py': [Errno 2] No such file or directory\n", "missing-file"),
        ("job.sh: line 9: torchrun: command not found\n", "command-not-found"),
        ("cp: cannot stat 'shards': No such file or directory\n", "missing-file"),
        (logged(1, 9) + "2026-03-14 09:00:10,120 - fit - ERROR - the split has no rows\n", None),
    ],
)
def test_a_failure_stays_one_above_a_report(log, cause, report):
    assert verdict(log, report) == verdict(log) == ("failed", cause)


@every_report
def test_a_report_is_no_part_of_the_traceback_above_it(report):
    log = traceback("KeyError: 'label'", rank=1)
    alone, followed = diagnose(log), diagnose(log, report)
    assert followed.diagnosis == alone.diagnosis
    assert followed.incidents[0].cause.message == "'label'"


@every_report
def test_a_healthy_job_stays_healthy(report):
    assert verdict(steps(1, 9), report) == ("no-failure-found", None)


def test_the_script_that_lsf_quotes_is_no_output():
    assert verdict(LSF) == ("no-failure-found", None)
    assert verdict("Loading\n", traceback(OOM), LSF) == ("failed", "cuda-out-of-memory")


def test_a_failure_in_the_report_itself_counts():
    assert verdict(steps(1, 9), SEFF.replace("COMPLETED", "TIMEOUT")) == ("failed", "slurm-time-limit")


def test_success_clears_a_caught_error_if_another_file_shows_work():
    def outcome(error, output):
        files = {"job.err": error, "job.out": output + LSF}
        inputs = (tracesift.NamedInput(name, text.encode()) for name, text in files.items())
        return tracesift.analyze(*inputs).diagnosis.outcome

    caught = traceback("KeyError: 'label'", caught=True)
    assert outcome(caught, steps(1, 9)) == "recovered"
    assert outcome(caught, "") == outcome(traceback(OOM), steps(1, 9)) == "failed"


def test_a_few_lines_below_a_report_are_no_paste():
    assert verdict(steps(1, 9), TIME, "Unable to open the plots\n") == ("no-failure-found", None)
