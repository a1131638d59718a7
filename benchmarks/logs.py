"""Generates realistic logs. Every generator is seeded and yields chunks of bytes."""

import random
from collections.abc import Iterator
from itertools import cycle

SITE = "/opt/env/lib/python3.11/site-packages"
OUT_OF_MEMORY = (
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 3.50 GiB. GPU 5 has a total capacity of 79.15 GiB "
    "of which 1.21 GiB is free. Including non-PyTorch memory, this process has 77.93 GiB memory in use. Of the "
    "allocated memory 75.02 GiB is allocated by PyTorch, and 1.40 GiB is reserved by PyTorch but unallocated."
)
LOST_PEER = (
    "RuntimeError: [../third_party/gloo/gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.2.0.7]:41870"
)
DEVICE_ASSERT = "RuntimeError: CUDA error: device-side assert triggered"
_STEP = "@STEP@@"


def chatter(size: int, *, seed: int = 0, first_step: int = 1) -> Iterator[bytes]:
    """About `size` bytes from a healthy job on eight ranks."""
    pages = cycle([_page(random.Random(seed + index)) for index in range(min(64, size // 30_000 + 1))])
    step = first_step
    while size > 0:
        page = b"".join(part.replace(_STEP.encode(), b"%d" % (step + index)) for index, part in enumerate(next(pages)))
        if len(page) > size:
            page = page[: page.index(b"\n", size - 1) + 1]
        yield page
        size -= len(page)
        step += 40


def _page(rng: random.Random) -> list[bytes]:
    steps = []
    for _ in range(40):
        clock = (
            f"2026-03-14 {rng.randrange(24):02}:{rng.randrange(60):02}:{rng.randrange(60):02},{rng.randrange(999):03}"
        )
        lines = [
            f"[rank{rank}]: {clock} INFO trainer: step {_STEP} loss={rng.uniform(1, 3):.4f} lr=3.0e-05 "
            f"grad_norm={rng.random():.3f} top1_error={rng.random():.3f} nan_count=0 tokens/s={rng.randrange(90_000)}"
            for rank in range(8)
        ]
        luck = rng.random()
        if luck < 0.1:
            lines.append(
                f"{clock} INFO eval: mean absolute error {rng.random():.4f} on finance/nano-{rng.randrange(99)}"
            )
        elif luck < 0.13:
            lines.append("".join(bar_state(done, 20) for done in range(21)))
        elif luck < 0.14:
            lines.append(f"{clock} INFO trainer: Saving checkpoint to /scratch/runs/heron/step_{_STEP}.pt")
        elif luck < 0.15:
            lines.append(f"{SITE}/PIL/Image.py:1056: UserWarning: Palette images should be converted to RGBA images")
            lines.append("  warnings.warn(")
        steps.append("".join(f"{line}\n" for line in lines).encode())
    return steps


def bar_state(done: int, total: int) -> str:
    filled = 10 * done // total
    return f"\rvalid: {100 * done // total:3}%|{'█' * filled:10}| {done}/{total} [00:{done % 60:02}<00:09, 2.31it/s]"


def traceback(ending: str, *, prefix: str = "", frames: int = 6) -> bytes:
    lines = ["Traceback (most recent call last):", '  File "/srv/heron/train.py", line 212, in <module>', "    main()"]
    for depth in range(1, frames):
        if depth % 2:
            lines += [f'  File "/srv/heron/model.py", line {40 + 7 * depth}, in forward', "    hidden = block(hidden)"]
        else:
            lines += [f'  File "{SITE}/torch/nn/modules/module.py", line 1750, in _call_impl']
            lines += ["    return forward_call(*args, **kwargs)"]
    return "".join(f"{prefix}{line}\n" for line in [*lines, ending]).encode()


def training(size: int) -> Iterator[bytes]:
    """A job that runs out of memory deep inside its log, which a monitor goes on filling."""
    yield from chatter(size * 9 // 10)
    yield traceback(OUT_OF_MEMORY, prefix="[rank5]: ")
    rng = random.Random(1)
    page = "".join(
        f"monitor: gpu{index % 8} util 0% temp {rng.randrange(30, 45)}C {rng.randrange(60, 90)}W ecc_error_count 0\n"
        for index in range(64)
    ).encode()
    for _ in range(size // 10 // len(page)):
        yield page


def ranks(count: int, *, frames: int = 25) -> Iterator[bytes]:
    """One rank runs out of memory, and all the others lose their peer."""
    yield from chatter(50_000)
    for rank in range(count):
        yield traceback(OUT_OF_MEMORY if rank == count // 3 else LOST_PEER, prefix=f"[rank{rank}]: ", frames=frames)


def workers(count: int) -> Iterator[bytes]:
    """Idle loader workers answer a Ctrl-C at once, so that their frames are shuffled together."""
    library = "/usr/lib/python3.11/multiprocessing"
    pieces = [
        "Traceback (most recent call last):\n",
        f'  File "{library}/process.py", line 314, in _bootstrap\n    self.run()\n',
        f'  File "{library}/process.py", line 108, in run\n    self._target(*self._args, **self._kwargs)\n',
        '  File "/srv/heron/loader.py", line 31, in _worker_loop\n    task = index_queue.get()\n',
        f'  File "{library}/queues.py", line 364, in get\n    with self._rlock:\n',
        f'  File "{library}/synchronize.py", line 95, in __enter__\n    return self._semlock.__enter__()\n',
        "KeyboardInterrupt\n",
    ]
    scripts = [iter([f"Process Process-{worker + 1}:\n", *pieces]) for worker in range(count)]
    turns = scripts * (len(pieces) + 1)
    random.Random(2).shuffle(turns)
    return (next(script).encode() for script in turns)


def kernel_assert(index: int) -> bytes:
    return (
        b"/pytorch/aten/src/ATen/native/cuda/Indexing.cu:1422: indexSelectLargeIndex: block: [%d,0,0], "
        b"thread: [%d,0,0] Assertion `srcIndex < srcSelectDimSize` failed.\n" % divmod(index, 128)
    )


def asserts(count: int) -> Iterator[bytes]:
    yield from chatter(50_000)
    yield from map(kernel_assert, range(count))
    yield traceback(DEVICE_ASSERT)


def incidents(count: int) -> Iterator[bytes]:
    """A job that is started again after each failure."""
    for _ in range(count):
        yield b"$ python train.py --config heron.yaml\n"
        yield from chatter(3_000)
        yield traceback(OUT_OF_MEMORY)


def long_line(size: int) -> Iterator[bytes]:
    """One progress bar that never ends its line, with the error glued on."""
    total = max(1, size // 70)
    for done in range(total):
        yield bar_state(done, total).encode()
    yield traceback(OUT_OF_MEMORY)


def paste(size: int = 90_000) -> Iterator[bytes]:
    yield from chatter(size - 8 * len(traceback(LOST_PEER, prefix="[rank0]: ", frames=25)))
    for rank in range(8):
        yield traceback(OUT_OF_MEMORY if rank == 5 else LOST_PEER, prefix=f"[rank{rank}]: ", frames=25)
