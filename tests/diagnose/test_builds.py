"""A failed build is told by its compiler's first error."""

import pytest
from support.job_logs import ROOT, diagnose, steps, traceback

import tracesift

SAID = {
    "typo": ("offset", "that first error"),
    "old-header": ("THC/THC.h", "older PyTorch"),
    "old-macro": ("AT_CHECK", "older PyTorch"),
    "old-standard": ("is_enum_v", "`-std=`"),
    "cuda-header": ("cuda_runtime.h", "`CUDA_HOME`"),
    "other-header": ("sparsehash", "`CPATH`"),
    "library": ("-laio9", "`libaio9.so`"),
    "unknown-flag": ("-mavx9000", "`-mavx9000`"),
    "killed": ("Killed", "`MAX_JOBS=2`"),
}


@pytest.mark.parametrize("way", ["load", "verbose", "setup", "pip"])
@pytest.mark.parametrize("fault", SAID)
def test_the_compilers_error_is_quoted_and_advised_on(way, fault):
    (incident,) = tracesift.analyze(ROOT / f"tests/recordings/builds/{way}-{fault}.log").incidents
    quoted, advised = SAID[fault]
    assert quoted in incident.cause.evidence[0].text
    assert advised in incident.cause.advice[0].text
    assert incident.cause.retry == ("maybe" if fault == "killed" else "no")
    assert "survived" not in {finding.standing for finding in incident.findings}


def test_an_error_of_an_earlier_build_is_not_the_reason():
    earlier = "probe.c:1:10: fatal error: numa.h: No such file or directory\n"
    cause = (
        diagnose(earlier, steps(1, 5), traceback("RuntimeError: Error building extension 'pool'")).incidents[0].cause
    )
    assert "numa.h" not in cause.evidence[0].text + cause.advice[0].text
