import pytest
from support.job_logs import OOM, diagnose, steps, traceback, verdict


def current(request, free, allocated, unused, extra=""):
    return (
        f"torch.OutOfMemoryError: CUDA out of memory. Tried to allocate {request} GiB. GPU 0 has a total capacity of 40.00 GiB"
        f" of which {free} GiB is free. {extra}Of the allocated memory {allocated} GiB is allocated by PyTorch, and {unused} GiB is"
        " reserved by PyTorch but unallocated. If reserved but unallocated memory is large try setting expandable_segments:True"
    )


@pytest.mark.parametrize(
    ("message", "case"),
    [
        (current("96.00", "30.00", "9.00", "0.20"), "impossible-tensor"),
        (current("1.00", "0.10", "6.00", "0.20"), "other-process"),
        (current("4.00", "1.00", "28.00", "10.00"), "fragmentation"),
        (current("2.00", "0.50", "38.00", "0.40"), "overflow"),
        (current("2.00", "0.50", "38.00", "0.40", "Process 31 has 39.50 GiB memory in use. "), "overflow"),
        (current("2.00", "20.00", "19.00", "0.40", "20.00 GiB allowed; "), "overflow"),
        (current("1.00", "0.10", "6.00", "0.20").replace("capacity", "capacty"), "other-process"),
        (
            "RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB (GPU 1; 16.00 GiB total capacity; 9.00 GiB already allocated; 512.00 MiB free; 14.50 GiB reserved in total by PyTorch)",
            "fragmentation",
        ),
        (
            "RuntimeError: CUDA out of memory. Tried to allocate 200.00 MiB (GPU 1; 8.00 GiB total capacity; 7.20 GiB already allocated; 0 bytes free; 40.00 MiB cached)",
            "overflow",
        ),
        (OOM, None),
    ],
)
def test_gpu_memory_is_triaged_by_its_figures(message, case):
    assert diagnose(traceback(message)).incidents[0].cause.details.get("case") == case


def test_the_sum_is_shown_and_advice_is_for_that_case_only():
    overflow = diagnose(traceback(current("2.00", "0.50", "38.00", "0.50"))).incidents[0].cause
    assert overflow.remarks[0].startswith(
        "40.00 GiB = 38.00 GiB in tensors + 512 MiB cached + 1.00 GiB outside PyTorch + 512 MiB free"
    )
    fragmented = diagnose(traceback(current("4.00", "1.00", "28.00", "10.00"))).incidents[0].cause
    assert [
        "expandable_segments" in " ".join(step.text for step in cause.advice) for cause in (overflow, fragmented)
    ] == [False, True]


def test_a_loss_that_stays_nan_is_a_failure_with_an_onset():
    cause = diagnose(steps(1, 5), steps(6, 20, loss="nan"), "Training complete.\n").incidents[0].cause
    assert (cause.id, cause.confidence, cause.evidence[0].number) == ("non-finite-loss", "high", 6)
    assert "step 6" in cause.remarks[0]


@pytest.mark.parametrize(
    "rows",
    [
        "Epoch: [2][{n}/900]\tTime 0.31\tLoss {loss} (2.1)\n",
        "{{'loss': {loss}, 'learning_rate': 1e-05, 'epoch': 0.{n}}}\n",
        "{n}/900 [==>...........] - ETA: 9s - loss: {loss} - accuracy: 0.1\n",
        "I0314 09:30:00.100000  77 solver.cpp:228] Iteration {n}, loss = {loss}\n",
        "{n}   0.91   {loss}\n",
    ],
)
def test_the_loss_is_read_in_each_style(rows):
    log = "step   acc   loss\n" + "".join(rows.format(n=n, loss="1.25" if n < 5 else "nan") for n in range(1, 9))
    assert verdict(log) == ("failed", "non-finite-loss")


def test_a_nan_that_passes_or_is_not_the_training_loss_is_no_failure():
    assert verdict(steps(1, 3, loss="nan"), steps(4, 6)) == ("no-failure-found", None)
    assert verdict("epoch 1 loss 0.9 val_loss nan\nepoch 2 loss 0.8 best_loss inf\n") == ("no-failure-found", None)


def losses(*values, save="Saving checkpoint to out/a+b/step-{}.pt\n"):
    return "".join(
        f"step {step} loss {value}\n" + (save.format(step) if step % 2 == 0 else "")
        for step, value in enumerate(values, 1)
    )


@pytest.mark.parametrize(
    ("log", "told"),
    [
        (
            losses(2.3, 2.0, 1.5, 41.0, 9000.5, "nan"),
            "The loss had already jumped from 1.5 to 41.0 at step 4. The checkpoint out/a+b/step-2.pt was saved before that.",
        ),
        (losses(2.3, 2.0, 90.0, 1.8, 1.7, "nan"), "The checkpoint out/a+b/step-4.pt was saved before that."),
        (losses(2.3, 2.0, 1.9, 1.8, 1.7, "nan", save="Saving checkpoint to last.pt\n"), ""),
        (losses(-0.2, 0.01, 0.02, 0.9, 1.1, "nan", save=""), ""),
    ],
)
def test_a_divergence_is_traced_back_to_a_good_checkpoint(log, told):
    assert diagnose(log).incidents[0].cause.remarks == (f"The first bad value is at step 6. {told}".strip(),)


@pytest.mark.parametrize(
    ("log", "wanted", "unwanted"),
    [
        (losses(2.3, 2.0, 1.5, 41.0, "nan"), "Resume from", "Replay"),
        (losses("nan", "nan"), "its inputs", "Resume from"),
    ],
)
def test_advice_on_a_nan_fits_its_onset(log, wanted, unwanted):
    advice = " ".join(step.text for step in diagnose(log).diagnosis.next_steps)
    assert wanted in advice and unwanted not in advice
