"""A step of advice in plain words, for a catalogue, where there is no log to fill it in from."""

import re
from collections.abc import Mapping, Sequence

from tracesift.model.signature import PLACEHOLDER, Advice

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
_LITERAL_CHOICES = re.compile(r"(?:[\w |-]|\\\.)*")


def conditions_in_words(step: Advice) -> str:
    """Such as "Fragmentation; for PyTorch; not for Windows". Empty for a step that is always given."""
    parts = [_detail_in_words(name, pattern) for name, pattern in step.when.items()]
    for lead, facets in (("for", step.only_for), ("not for", step.not_for)):
        if jobs := _jobs_in_words(facets, " with " if lead == "for" else " or "):
            parts.append(f"{lead} {jobs}")
    text = "; ".join(parts)
    return text[:1].upper() + text[1:]


def text_in_words(step: Advice) -> str:
    """The step's text, with PATH for `{path}`, as a manual writes it."""
    return PLACEHOLDER.sub(lambda match: match[1].upper(), step.text)


def _jobs_in_words(facets: Mapping[str, Sequence[str]], joint: str) -> str:
    shown = (values for facet, values in facets.items() if facet != "evidence")
    return joint.join(" or ".join(_NAMES.get(value, value) for value in values) for values in shown)


def _detail_in_words(name: str, pattern: str) -> str:
    name = name.replace("_", " ")
    if pattern == ".+":
        return f"when the log gives the {name}"
    if not _LITERAL_CHOICES.fullmatch(pattern):
        return "in some cases" if name == "case" else f"depending on the {name}"
    choices = pattern.replace("\\", "").split("|")
    if name == "case":
        return " or ".join(choice.replace("-", " ") or "the general case" for choice in choices)
    return f"when the {name} is {' or '.join(choice or 'not given' for choice in choices)}"
