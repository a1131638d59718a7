"""Checks of a small model, for pytest. Each recording selects some by name."""

import logging
import os
import signal

import pytest

ROWS = {"image": [1, 2]}


def label_of(row):
    return row["label"]


@pytest.fixture
def weights():
    with open("weights.bin", "rb") as file:
        return file.read()


def test_wrong_value():
    assert sum(ROWS["image"]) == 4


def test_raises():
    label_of(ROWS)


def test_memory():
    bytearray(1 << 60)


def test_fixture(weights):
    assert weights


def test_crash():
    os.kill(os.getpid(), signal.SIGSEGV)


def test_logs_an_error():
    try:
        open("cache.bin").close()
    except OSError:
        logging.exception("No cache yet")


@pytest.mark.xfail
def test_expected():
    label_of(ROWS)


@pytest.mark.parametrize("step", range(1, 4))
def test_trains(step):
    print(f"step {step}/3 loss {1 / step:.3f}")
