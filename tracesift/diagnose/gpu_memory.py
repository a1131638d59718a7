"""The `gpu-memory` analysis: which of four things an out-of-memory message means, by its own figures."""

from collections.abc import Mapping
from dataclasses import replace

from tracesift.model.report import Finding

NAME = "gpu-memory"
OTHER_PROCESS = "other-process"  # it may be gone by the next attempt
GIB = 1 << 30
_CUDA_CONTEXT = 2 * GIB  # a context and NCCL's buffers together stay under this
_OTHER_CHIPS = {"tpu": "TPU", "ascend": "NPU"}


def read_case(figures: Mapping[str, float]) -> tuple[dict[str, str], tuple[str, ...]]:
    """The details that the advice depends on, and the remarks."""
    details = {"gpu": str(int(figures["gpu"]))} if "gpu" in figures else {}
    if figures.get("beyond", 0) >= 10**18:
        return details | {"case": "impossible-tensor"}, ("One tensor of over 1 EB was asked for.",)
    if "request" in figures:
        details["request"] = size(figures["request"])
    if not figures.keys() >= {"request", "total", "free", "allocated"}:
        return details, ()
    case, remark = _judge(figures)
    return details | {"case": case}, (remark,)


def named_for(accelerator: str | None, finding: Finding) -> Finding:
    """The signature says "GPU", and is also that of chips which are none."""
    chip = _OTHER_CHIPS.get(accelerator or "", "GPU")
    return replace(
        finding,
        title=finding.title.replace("GPU", chip),
        explanation=finding.explanation.replace("GPU", chip),
        remarks=tuple(remark.replace("GPU", chip) for remark in finding.remarks),
        advice=tuple(step._replace(text=step.text.replace(" GPU", f" {chip}")) for step in finding.advice),
    )


def _judge(figures: Mapping[str, float]) -> tuple[str, str]:
    request, total, free, allocated = (figures[name] for name in ("request", "total", "free", "allocated"))
    unused = figures.get("unused", max(0.0, figures.get("reserved", allocated) - allocated))
    if request > total:
        return "impossible-tensor", f"One tensor of {size(request)} cannot fit a {size(total)} GPU, even an empty one."
    outside = max(0.0, total - free - allocated - unused)
    the_sum = (
        f"{size(total)} = {size(allocated)} in tensors + {size(unused)} cached"
        f" + {size(outside)} outside PyTorch + {size(free)} free"
    )
    limit = figures.get("allowed", total)
    if allocated + unused + request > limit and limit < total:
        return "overflow", f"{the_sum}. The process is capped at {size(limit)}, and {size(request)} more passes that."
    others = total - free - figures["process"] if "process" in figures else outside - _CUDA_CONTEXT
    if others > max(total / 10, GIB) and request <= free + unused + others:
        return OTHER_PROCESS, f"{the_sum}. Another process seems to hold the room for the {size(request)} asked for."
    if request <= free + unused and unused > max(total / 20, GIB / 2):
        return "fragmentation", f"{the_sum}. The {size(request)} asked for would fit if the cache were in one piece."
    if "process" in figures and others > max(request, GIB):
        return "overflow", f"{the_sum}. This process fills most of it, and others hold {size(others)}."
    return "overflow", f"{the_sum}. The job's own memory leaves no room for {size(request)} more."


def size(count: float) -> str:
    if count >= GIB:
        return f"{count / GIB:.2f} GiB"
    return f"{count / (1 << 20):.0f} MiB" if count >= 1 << 20 or not count else f"{count:.0f} bytes"
