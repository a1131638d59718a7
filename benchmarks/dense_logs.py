"""Generates logs in which nearly every line matters. Every generator is seeded and yields chunks of bytes."""

import random
import string
from collections.abc import Iterator
from datetime import datetime, timedelta

from logs import OUT_OF_MEMORY, SITE, traceback

_START = datetime(2026, 3, 14, 9)
_WATCHDOG_FRAMES = (
    "c10::Error::Error(c10::SourceLocation, std::__cxx11::basic_string<char>) + 0x98",
    "c10d::ProcessGroupNCCL::WorkNCCL::checkTimeout(std::optional<std::chrono::duration<long, "
    "std::ratio<1l, 1000l> > >) + 0x23d",
    "c10d::ProcessGroupNCCL::watchdogHandler() + 0xc80",
    "c10d::ProcessGroupNCCL::ncclCommWatchdog() + 0x14a",
    "<unknown function> + 0xdc253",
    "<unknown function> + 0x8609",
    "clone + 0x43",
)


def culprit(ranks: int) -> int:
    return ranks * 5 // 7


def steps(rng: random.Random, count: int) -> bytes:
    return b"".join(b"step %d/80000 loss %.4f lr 1.0e-04\n" % (step + 1, rng.uniform(2, 3)) for step in range(count))


def timeout(rng: random.Random, rank: int, operation: str = "ALLREDUCE") -> bytes:
    """What NCCL's watchdog prints on one rank."""
    group = f"[PG ID 0 PG GUID 0(default_pg) Rank {rank}]"
    caught = (
        f"[Rank {rank}] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=4711, OpType={operation}, "
        f"NumelIn=262144, NumelOut=262144, Timeout(ms)=600000) ran for {600_000 + rng.randrange(99)} milliseconds "
        "before timing out."
    )
    records = {
        632: caught,
        2271: f"{group} Exception (either an error or timeout) detected by watchdog at work: 4711, last enqueued NCCL "
        "work: 4712, last completed NCCL work: 4710.",
        684: f"[Rank {rank}] Some NCCL operations have failed or timed out. Due to the asynchronous nature of CUDA "
        "kernels, subsequent GPU operations might run on corrupted/incomplete data.",
        698: f"[Rank {rank}] To avoid data inconsistency, we are taking the entire process down.",
        1899: f"{group} Process group watchdog thread terminated with exception: {caught}",
    }
    lines = [
        f"[rank{rank}]:[E314 09:41:{rng.uniform(20, 23):.9f} ProcessGroupNCCL.cpp:{line}] {text}"
        for line, text in records.items()
    ]
    lines.append(
        "Exception raised from checkTimeout at /pytorch/torch/csrc/distributed/c10d/ProcessGroupNCCL.cpp:635 "
        "(most recent call first):"
    )
    library = 0x7F00_0000_0000 + (rng.getrandbits(24) << 12)
    lines += [
        f"frame #{depth}: {frame} ({library + 0x2B1F * depth:#x} in {SITE}/torch/lib/libtorch_cuda.so)"
        for depth, frame in enumerate(_WATCHDOG_FRAMES)
    ]
    return "\n".join([*lines, "", ""]).encode()


def nccl(ranks: int, fault: str) -> Iterator[bytes]:
    """All ranks time out but one, which ran out of `memory`, is `silent`, or is in an `other` collective."""
    rng, odd = random.Random(1), culprit(ranks)
    yield b"starting with world_size=%d\n" % ranks + steps(rng, 200)
    if fault == "memory":
        yield traceback(OUT_OF_MEMORY, prefix=f"[rank{odd}]: ", frames=3)
    for rank in range(ranks):
        if rank != odd or fault == "other":
            yield timeout(rng, rank, "BROADCAST" if rank == odd else "ALLREDUCE")


def rank_files(ranks: int) -> Iterator[tuple[str, bytes]]:
    """The same failure, with a file for each rank."""
    rng = random.Random(2)
    for rank in range(ranks):
        ending = traceback(OUT_OF_MEMORY, frames=3) if rank == culprit(ranks) else timeout(rng, rank)
        yield f"rank{rank}.log", steps(rng, 20) + ending


def _word(rng: random.Random) -> str:
    return "".join(rng.choices(string.ascii_lowercase, k=9))


def handled(count: int) -> Iterator[bytes]:
    """At each step a bad image is skipped, with its traceback. In the end the GPU runs out of memory."""
    rng = random.Random(3)
    for step in range(1, count + 1):
        clock = _START + timedelta(seconds=step)
        yield f"{clock},004 - loader - WARNING - bad image, skipping this sample\n".encode()
        yield traceback(f"PIL.UnidentifiedImageError: cannot identify image file '/sets/{_word(rng)}.png'", frames=3)
        yield f"{clock},611 - trainer - INFO - step {step}/{count + 50} loss {rng.uniform(2, 3):.4f}\n".encode()
    yield traceback(OUT_OF_MEMORY, frames=4)


def server(requests: int) -> Iterator[bytes]:
    """vLLM logs prompts, some about errors, and refuses one request in a hundred. In the end its engine dies."""
    rng = random.Random(4)
    quoted = traceback("RuntimeError: CUDA error: an illegal memory access was encountered", frames=1).decode()
    prompts = ["What does TypeError: {} is not callable mean?", "My {} script stops:\\n" + quoted.replace("\n", "\\n")]
    prompts += ["Translate {} into French"] * 98
    served = 'INFO:     192.0.2.9:50312 - "POST /v1/chat/completions HTTP/1.1"'
    for number in range(requests):
        clock = f"{_START + timedelta(seconds=number):%m-%d %H:%M:%S}"
        request = f"chatcmpl-{rng.getrandbits(128):032x}"
        prompt = rng.choice(prompts).format(_word(rng))
        yield (
            f"INFO {clock} logger.py:39] Received request {request}: prompt: '{prompt}',"
            " params: SamplingParams(n=1, temperature=0.2, top_p=0.9, max_tokens=256), lora_request: None.\n"
            f"INFO {clock} engine.py:275] Added request {request}.\n"
            f"INFO {clock} metrics.py:467] Avg prompt throughput: 640.5 tokens/s, Avg generation throughput: 71.3 "
            f"tokens/s, Running: 2 reqs, GPU KV cache usage: 3.6%.\n{served} 200 OK\n"
        ).encode()
        if number % 100 == 30:
            prefix = f"ERROR {clock} serving_chat.py:181] "
            refusal = (
                "ValueError: This model's maximum context length is 4096 tokens. However, you requested "
                f"{rng.randrange(5000, 15_000)} tokens."
            )
            yield f"{prefix}Error in preprocessing prompt inputs\n".encode()
            yield traceback(refusal, prefix=prefix, frames=3) + f"{served} 400 Bad Request\n".encode()
    yield traceback(OUT_OF_MEMORY, prefix=f"ERROR {clock} engine.py:139] ", frames=4)
    yield f"CRITICAL {clock} launcher.py:101] MQLLMEngine is already dead, terminating server process\n".encode()
    yield b"INFO:     Shutting down\n"
