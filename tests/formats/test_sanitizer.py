"""compute-sanitizer's reports, in the layouts of its releases."""

import pytest

import tracesift

HEADING = "========= Invalid __global__ write of size 4 bytes\n"
REST = """\
=========     by thread (1,0,0) in block (0,0,0)
=========     Address 0x7f0605dfbde0 is out of bounds
=========     Saved host backtrace up to driver entry point at kernel launch time
=========     Host Frame: [0x334640]
=========                in /usr/lib/libcuda.so.1
=========
========= ERROR SUMMARY: 1 error
"""


def cause_of(log):
    report = tracesift.analyze_text(log)
    assert report.diagnosis.outcome == "failed"
    return report.incidents[0].cause


@pytest.mark.parametrize(
    ("at", "kernel"),
    [
        ("fill(float *, long)+0x90 in fill.cu:13", "fill at fill.cu:13"),
        ("void grid::fill<float, (bool)1>(T1 *)+0x460", "grid::fill"),
        ("0xda0 in /src/fill.cu:13:fill(float *)", "fill at /src/fill.cu:13"),
        ("0xda0 in fill(float *)", "fill"),
    ],
)
def test_the_kernel_is_named_and_the_sanitizer_is_not_asked_for_again(at, kernel):
    cause = cause_of(f"{HEADING}=========     at {at}\n{REST}")
    assert (cause.id, cause.details["kernel"]) == ("cuda-illegal-memory-access", kernel)
    assert not any("compute-sanitizer" in step.text for step in cause.advice)


def test_a_triton_kernels_line_is_the_place():
    frame = cause_of(f"{HEADING}=========     at fill+0xec0 in fused.py:43\n{REST}").frame
    assert (frame.file, frame.line, frame.function) == ("fused.py", 43, "fill")


def test_the_jobs_output_within_a_report_does_not_end_it():
    log = f"{HEADING}loading shard\n=========     at fill+0x90\n{REST}".replace("out of bounds", "misaligned")
    assert cause_of(log).id == "cuda-misaligned-address"
