"""What the reports say of real CUDA and NCCL runs, beyond the diagnoses in their cases.jsonl."""

import pytest
from support.job_logs import ROOT

import tracesift

CUDA = ROOT / "tests" / "recordings" / "cuda"
STUCK, MISMATCH = "rank-stuck", "collective-mismatch"


def cuda_log(name):
    return (CUDA / f"{name}.log").read_text(encoding="utf-8")


def cuda_cause(name):
    return tracesift.analyze_text(cuda_log(name)).incidents[0].cause


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("attention-grid", "65,535"),
        ("batch-async", "512.00 GiB is larger than the whole GPU"),
        ("bernoulli", "not logits"),
        ("default-device", "default device"),
        ("extension-arch", "TORCH_CUDA_ARCH_LIST"),
        ("integer-product", "takes no integers"),
        ("lengths-on-gpu", "lengths.cpu()"),
        ("lstm-too-long", "65,535 steps"),
        ("masked-scatter", "more places"),
        ("sanitizer-overrun", "relax at solver.cu:13"),
        ("target-for-bce", "Scale the targets"),
        ("triton-block", "next_power_of_2"),
        ("ulimit", "ulimit -v"),
    ],
)
def test_the_first_step_fits_a_real_gpu_error(name, words):
    assert words in cuda_cause(name).advice[0].text


@pytest.mark.parametrize(("name", "late"), [("token", True), ("token-blocking", False), ("batch-too-large", False)])
def test_the_report_says_when_its_line_only_noticed_a_kernels_fault(name, late):
    assert any("noticed the fault" in remark for remark in cuda_cause(name).remarks) == late


@pytest.mark.parametrize("name", ["repeats", "compiled-reused"])
def test_neither_hundreds_of_assertions_nor_a_frame_in_the_message_hide_the_place(name):
    assert cuda_cause(name).frame.file.endswith("train.py")


def test_a_timeouts_place_is_said_to_be_a_waiting_ranks():
    assert cuda_cause("nccl-blocks").frame_of == "a rank that waited"


def test_timeouts_long_after_a_lost_connection_are_no_hang():
    others = [line for line in cuda_log("apart-raises").splitlines(keepends=True) if not line.startswith("[rank1]")]
    found = tracesift.analyze_text("".join(others)).diagnosis
    assert (found.outcome, found.id) == ("failed", "peer-connection-lost")


def test_the_absent_ranks_own_log_does_not_call_it_waiting():
    own = [line for line in cuda_log("nccl-blocks").splitlines(keepends=True) if line.startswith("[rank1]")]
    (incident,) = tracesift.analyze_text("".join(own)).incidents
    assert (incident.cause.id, incident.waits) == ("collective-timeout", ())
    assert "rank 1 only heard of a timeout" in incident.culprit.reason


@pytest.mark.parametrize("name", ["solver-block.log", "solver-host-reads.log", "blocks/twice.txt"])
def test_a_log_without_a_traceback_keeps_its_verdict_under_a_containers_label(name):
    labelled = b"".join(b"trainer-1  | " + line for line in (CUDA / name).read_bytes().splitlines(keepends=True))
    assert tracesift.analyze(labelled).diagnosis.id == tracesift.analyze(CUDA / name).diagnosis.id is not None


def test_a_model_that_differs_is_not_worded_as_a_collective():
    report = tracesift.analyze(CUDA / "nccl-narrower.log")
    assert (report.diagnosis.title, report.incidents[0].waits) == ("The ranks ran different collectives", ())


def test_a_reason_that_the_launcher_wrote_into_is_no_second_failure():
    (incident,) = tracesift.analyze(ROOT / "samples" / "cuda-oom.log").incidents
    assert {finding.standing for finding in incident.findings} == {"cause", "symptom"}


@pytest.mark.parametrize(
    ("evidence", "found", "rank", "function"),
    [
        ("blocks/twice.txt", STUCK, None, "blocks"),
        ("blocks/native", STUCK, 1, "blocks"),
        ("blocks/recorder", STUCK, 1, None),
        ("sleeps/twice.txt", STUCK, None, "sleeps"),
        ("spins/recorder", STUCK, 1, None),
        ("freezes/recorder", STUCK, 1, None),
        ("loader-blocks/once.txt", "worker-stuck", None, "blocks"),
        ("extra-barrier/twice.txt", MISMATCH, None, "extra_barrier"),
        ("extra-broadcast/recorder", MISMATCH, 1, "extra_broadcast"),
        ("gathers-alone/recorder", MISMATCH, 1, "gathers_alone"),
        ("one-batch-less/recorder", MISMATCH, 1, "<module>"),
        ("long-kernel/ctrl-c.log", "ranks-ignore-interrupt", None, None),
        ("one-batch-less/ctrl-c.log", "ranks-ignore-interrupt", None, None),
    ],
)
def test_a_hung_nccl_job_is_found(evidence, found, rank, function):
    got = tracesift.analyze(CUDA / evidence).diagnosis
    assert (got.outcome, got.id, got.rank, got.at and got.at.function) == ("hung", found, rank, function)


@pytest.mark.parametrize("evidence", ["blocks/once.txt", "blocks/faulthandler.log"])
def test_one_look_at_ranks_that_spin_for_a_blocked_one_is_a_lead(evidence):
    got = tracesift.analyze(CUDA / evidence).diagnosis
    assert (got.outcome, got.id, got.at.function) == ("no-failure-found", STUCK, "blocks")


# Where one rank is slow in every step, its stacks look like a hang's.
@pytest.mark.parametrize(
    "evidence",
    [path for job in ("fast", "busy", "long-steps") for path in sorted((CUDA / job).iterdir())]
    + [
        CUDA / job / name
        for job in ("naps", "saves", "loads-slowly")
        for name in ("once.txt", "faulthandler.log", "ctrl-c.log", "recorder")
    ],
    ids=lambda path: f"{path.parent.name}/{path.name}",
)
def test_a_healthy_nccl_job_raises_no_alarm(evidence):
    assert tracesift.analyze(evidence).diagnosis.outcome in ("no-failure-found", "interrupted")


def test_pythons_frames_are_read_past_a_very_long_native_one():
    stacks = tracesift.analyze(CUDA / "extra-barrier/native").incidents[0].stacks
    assert any(frame.function == "extra_barrier" for stack in stacks for frame in stack.frames)


def test_a_mismatch_that_nccl_printed_leads_over_the_timeouts_and_keeps_its_advice():
    cause = cuda_cause("nccl-extra-broadcast")
    assert cause.id == MISMATCH
    assert "one rank made an extra call" in cause.advice[0].text
