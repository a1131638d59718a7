"""A signature's advice in plain words, where there is no log to choose the steps by or to fill them in from."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tracesift.model.signature import PLACEHOLDER, Advice, Signature
from tracesift.signatures.context import ASSUMED
from tracesift.signatures.searcher import Searcher

_NAMES = {
    **{name.lower(): name for name in ("PyTorch", "TensorFlow", "JAX", "MXNet", "Paddle", "Caffe", "Torch7", "Keras")},
    **{name.lower(): name for name in ("Linux", "macOS", "Windows", "Slurm", "PBS", "LSF", "Kubernetes", "MPI")},
    **{name.lower(): name for name in ("NCCL", "Gloo", "HCCL", "XCCL", "XLA", "Ray", "Accelerate", "DeepSpeed")},
    **{name.lower(): name for name in ("vLLM", "SGLang", "Transformers", "PEFT", "Lightning", "FSDP", "Hydra")},
    "nvidia": "NVIDIA GPUs",
    "amd": "AMD GPUs",
    "apple": "Apple GPUs",
    "intel": "Intel GPUs",
    "ascend": "Ascend NPUs",
    "tpu": "TPUs",
    "spawn": "mp.spawn",
    "notebook": "notebooks",
    "trainer": "Trainer",
    "compile": "torch.compile",
}
_LITERAL_CHOICES = re.compile(r"(?:[\w |-]|\\\W)*")
_CODE_SPAN = re.compile(r"(`[^`]*`)")


class WordedStep(NamedTuple):
    kind: str
    text: str
    jobs: str  # "for Slurm", "not for Windows"; empty if it suits any job


class AdviceGroup(NamedTuple):
    heading: str  # empty if it is the only group
    steps: list[WordedStep]


def advice_groups(signature: Signature) -> list[AdviceGroup]:
    """The common case first: the steps that a report gives when its log tells nothing special."""
    searcher = Searcher()
    headings = {_condition(step): step.heading for step in reversed(signature.advice) if step.heading}
    common: list[Advice] = []
    special: dict[str, list[Advice]] = {}
    for step in signature.advice:
        if all(searcher.finds(f"^(?:{pattern})$", "") for pattern in step.when.values()):
            if not _stands_in_for_another(step, signature):
                common.append(step)
        else:
            special.setdefault(headings.get(_condition(step)) or _heading(step.when), []).append(step)
    common.sort(key=_is_for_unusual_jobs)
    groups = {"In most cases" if special else "": common, **special}
    return [AdviceGroup(name, [_worded(step, signature) for step in steps]) for name, steps in groups.items() if steps]


def _condition(step: Advice) -> frozenset[tuple[str, str]]:
    return frozenset(step.when.items())


def _stands_in_for_another(step: Advice, signature: Signature) -> bool:
    """A step for logs that lack a detail repeats the step that quotes that detail."""
    lacking = {name for name, pattern in step.when.items() if not pattern}
    return any(lacking.intersection(PLACEHOLDER.findall(other.text)) for other in signature.advice if not other.when)


def _is_for_unusual_jobs(step: Advice) -> bool:
    return any(ASSUMED.get(facet) not in values for facet, values in step.only_for.items())


def _heading(when: Mapping[str, str]) -> str:
    """For a step whose author gave none."""
    parts = []
    for detail, pattern in when.items():
        name = detail.replace("_", " ")
        choices = " or ".join(filter(None, pattern.replace("\\", "").split("|")))
        if pattern == ".+":
            parts.append(f"if the log gives the {name}")
        elif not _LITERAL_CHOICES.fullmatch(pattern):
            parts.append("in some cases" if name == "case" else f"depending on the {name}")
        elif choices:
            parts.append(choices.replace("-", " ") if name == "case" else f"if the {name} is {choices}")
    text = ", and ".join(parts)
    return text[:1].upper() + text[1:]


def _worded(step: Advice, signature: Signature) -> WordedStep:
    wanted, unwanted = _jobs(step.only_for, " with "), _jobs(step.not_for, " or ")
    jobs = ", ".join(filter(None, [wanted and f"for {wanted}", unwanted and f"not for {unwanted}"]))
    return WordedStep(step.kind, _without_placeholders(step.text, signature), jobs)


def _jobs(facets: Mapping[str, Sequence[str]], joint: str) -> str:
    shown = (values for facet, values in facets.items() if facet != "evidence")
    return joint.join(" or ".join(_NAMES.get(value, value) for value in values) for values in shown)


def _without_placeholders(text: str, signature: Signature) -> str:
    """As a manual writes them: `ls PATH` in a command, and "the path" or "N" in a sentence."""
    patterns = " ".join(rule.pattern or "" for rule in signature.messages)
    letters: dict[str, str] = {}

    def in_prose(match: re.Match[str]) -> str:
        name = match[1]
        is_number = re.search(rf"\(\?P?<{name}>(?:-\?)?\[?(?:\\d|\d)", patterns)
        if not is_number and name != "request":  # the GPU memory analysis sets that one
            return f"{'The' if match.start() == 0 and match.string is pieces[0] else 'the'} {name.replace('_', ' ')}"
        letter = letters.setdefault(name, "NMKL"[len(letters) % 4])
        return f"{letter} bytes" if name == "request" else letter

    pieces = _CODE_SPAN.split(text)
    return "".join(
        PLACEHOLDER.sub((lambda match: match[1].upper()) if index % 2 else in_prose, piece)
        for index, piece in enumerate(pieces)
    )
