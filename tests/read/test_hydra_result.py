import copyreg
import enum
import pickle
import sys
import types

import pytest
from support.triage_jobs import write
from tblib.pickling_support import pickle_exception

import tracesift
from tracesift.read.hydra_result import trial_error

SUCCESS = "submitit INFO (2026-03-14 09:30:00,835) - Job completed successfully\n"


@pytest.fixture
def result(monkeypatch):
    """Pickles a trial's value as Hydra 1.3 and submitit 1.5 do."""
    utils = types.ModuleType("hydra.core.utils")
    utils.JobStatus = enum.Enum("JobStatus", "COMPLETED FAILED", module=utils.__name__)
    utils.JobReturn = type("JobReturn", (), {"__module__": utils.__name__})
    for name in ("hydra", "hydra.core", "hydra.core.utils"):
        monkeypatch.setitem(sys.modules, name, utils)

    def pickled(value):
        returned = utils.JobReturn()
        status = utils.JobStatus.FAILED if isinstance(value, Exception) else utils.JobStatus.COMPLETED
        vars(returned).update(cfg={"lr": 2, "status": "x"}, task_name="fit", status=status, _return_value=value)
        return pickle.dumps(("success", returned), 5)

    return pickled


@pytest.mark.parametrize(
    "error", [ValueError("no such split"), KeyError("lr"), FileNotFoundError(2, "No such file or directory", "a.bin")]
)
@pytest.mark.parametrize("with_tblib", [False, True])
def test_a_failed_trial_is_failed_whatever_its_log_says(result, tmp_path, monkeypatch, error, with_tblib):
    monkeypatch.delitem(copyreg.dispatch_table, type(error), raising=False)
    if with_tblib:
        monkeypatch.setitem(copyreg.dispatch_table, type(error), pickle_exception)
    write(tmp_path, {"4411_0_log.out": SUCCESS, "4411_0_result.pkl": result(error)})
    assert trial_error(result(error)) == f"{type(error).__name__}: {error}"
    diagnosis = tracesift.analyze(tmp_path).diagnosis
    assert (diagnosis.outcome, diagnosis.exception) == ("failed", type(error).__name__)


@pytest.mark.parametrize("value", [None, 2, complex(2, 1)])
def test_a_completed_trial_is_not(result, tmp_path, value):
    write(tmp_path, {"4411_0_log.out": SUCCESS, "4411_0_result.pkl": result(value)})
    assert tracesift.analyze(tmp_path).diagnosis.outcome == "no-failure-found"


def test_a_cut_off_result_says_nothing(result):
    whole = result(ValueError("no such split"))
    assert {trial_error(whole[:size]) for size in range(len(whole))} == {None}
