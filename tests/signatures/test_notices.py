"""A routine notice is no failure, not even one that the run survived."""

import pytest

import tracesift
from tracesift.signatures import load_database

STEPS = "".join(f"step {step} loss 1.{900 - step}\n" for step in range(1, 20))
NOTICES = ("inductor-tuning-notice", "loader-shutdown-notice", "optional-feature-probe")
MISMATCH = (
    "size mismatch for head.{}.bias: copying a param with shape torch.Size([150]) from checkpoint,"
    " the shape in current model is torch.Size([4]).\n"
)
HINTS = (
    "INFO 03-09 07:11:02 runner.py:90] CUDA graphs take memory. If you are running out of memory, use eager mode.\n",
    "WARNING 03-09 07:11:02 [utils.py:90] The limit stays at 1024."
    " This can cause fd limit errors like `OSError: [Errno 24] Too many open files`.\n",
    "2031-03-09 07:11:02,118 - mmseg - WARNING - The model and loaded state dict do not match exactly\n\n"
    + "".join(map(MISMATCH.format, range(20))),
)


def found(log):
    return [finding.id for incident in tracesift.analyze_text(log).incidents for finding in incident.findings]


@pytest.mark.parametrize("signature_id", NOTICES)
def test_a_notice_leaves_no_finding(signature_id):
    for log in load_database().get(signature_id).examples:
        assert found(log + STEPS) == [], log


@pytest.mark.parametrize("log", HINTS, ids=("memory", "descriptors", "fine-tuning"))
def test_words_about_an_error_that_did_not_happen_leave_no_finding(log):
    assert found(log + STEPS) == []


@pytest.mark.parametrize(
    ("log", "signature_id"),
    [
        ("CUDA out of memory. Tried to allocate 2.00 GiB. If you run out of memory, use less.", "cuda-out-of-memory"),
        ("OSError: [Errno 24] Too many open files. This can cause errors like lost batches.", "too-many-open-files"),
        (MISMATCH.format(0), "state-dict-mismatch"),
    ],
)
def test_a_hint_does_not_hide_the_error_before_it(log, signature_id):
    assert found(log) == [signature_id]
