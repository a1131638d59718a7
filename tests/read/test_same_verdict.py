"""The prefilter never changes the answer: each sample is buried in seeded chatter and diagnosed both ways."""

import random

import pytest

from tracesift.api import run_pipeline
from tracesift.read import NamedInput
from tracesift.resources import data_folder

SAMPLES = sorted(data_folder("samples").glob("*.log"))


def training(rng, count, first=0, loss=None):
    form = rng.choice(
        [
            "2026-03-14 09:{minute:02}:07 INFO step {step} loss={loss} top1_error=0.31 nan_count=0\n",
            "Epoch: [3][{step}/900000]\tTime 0.412 (0.433)\tLoss {loss} (2.1130)\n",
            "{{'loss': {loss}, 'learning_rate': 2e-05, 'step': {step}}}\n",
            "\r 12%|#  | {step}/900000 [01:{minute:02}<09:00, 3.1it/s, loss={loss}]\n",
        ]
    )
    return "".join(
        form.format(minute=step % 60, step=step, loss=loss or f"{rng.uniform(1, 3):.4f}")
        for step in range(first, first + count)
    )


def idle(rng, count):
    return "".join(f"monitor: gpu{rng.randrange(8)} util 0% temp {rng.randrange(30, 50)}C\n" for _ in range(count))


def flood(rng, count):
    line = rng.choice(
        [
            "cn7:41:{} [0] NCCL WARN NET/IB : Got async event : port active\n",
            "Loss.cu:250: nll_loss_forward: block: [{},0,0], thread: [3,0,0] Assertion `t >= 0 && t < n_classes` failed.\n",
            "WARNING: CUDA out of memory in batch {}, skipping it\n",
        ]
    )
    return "".join(map(line.format, range(count)))


def answer(report):
    diagnosis = report.diagnosis
    stacks = [stack for incident in report.incidents for stack in incident.stacks]
    shapes = sorted((stack.count, str(stack.exception), [frame[:3] for frame in stack.frames]) for stack in stacks)
    return diagnosis.id, diagnosis.outcome, diagnosis.rank, shapes


def assert_same_answer(text):
    data = text.encode()
    assert len(data) > 256 << 10  # or else it is kept whole
    filtered, whole = (run_pipeline([NamedInput("job.log", data)], keep_all=keep) for keep in (False, True))
    assert answer(filtered) == answer(whole)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_a_buried_sample_gets_the_same_answer(sample):
    rng = random.Random(sample.name)
    after = rng.choice(
        [idle(rng, 900), training(rng, 900, 7000), idle(rng, 300) + training(rng, 300, 7000) + idle(rng, 900)]
    )
    assert_same_answer(training(rng, 6000) + sample.read_text(encoding="utf-8") + after)


@pytest.mark.parametrize("seed", range(8))
def test_a_mixture_gets_the_same_answer(seed):
    rng = random.Random(seed)
    parts = [training(rng, 6000)]
    for turn in range(1, rng.randrange(3, 6)):
        count = rng.choice([5, 150, 1500])
        chatter = [
            idle(rng, count),
            flood(rng, count),
            training(rng, count, 6000 * turn, rng.choice([None, None, "nan"])),
        ]
        parts += [rng.choice(SAMPLES).read_text(encoding="utf-8")] * rng.randrange(2) + [rng.choice(chatter)]
    assert_same_answer("".join(parts))
