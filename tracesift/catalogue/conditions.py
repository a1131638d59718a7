"""Words for when a step of advice applies: to which case of a failure, and to which jobs."""

import re
from collections.abc import Mapping, Sequence

from tracesift.model.signature import Advice, Signature
from tracesift.signatures.context import ASSUMED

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
    "datasets": "Datasets",
    "serving": "a model server",
    "inference": "batch inference",
    "spawn": "mp.spawn",
    "notebook": "a notebook",
    "trainer": "the Transformers Trainer",
    "compile": "torch.compile",
}
_EVIDENCE = {"failed-activation": "If the script failed to activate its environment"}
_LEADS = {"system": "On", "accelerator": "On", "scheduler": "Under", "workload": "For"}
_LITERAL_CHOICES = re.compile(r"(?:[\w |-]|\\\W)*")
_MOST_CHOICES = 4


def jobs_in_words(step: Advice) -> str:
    """Such as "With vLLM or SGLang". Empty if the step suits the usual job: training with PyTorch on NVIDIA GPUs."""
    wanted = {facet: values for facet, values in step.only_for.items() if ASSUMED.get(facet) not in values}
    if "evidence" in wanted:
        return _EVIDENCE.get(wanted["evidence"][0], "If you have a dump")
    if len(wanted) > 1:
        wanted.pop("workload", None)  # the library says it
    if wanted:
        lead = _LEADS.get(next(iter(wanted)), "With")
        return f"{lead} " + " and ".join(
            _either([_NAMES.get(one, one) for one in values]) for values in wanted.values()
        )
    lacking = [ASSUMED[facet] for facet, values in step.not_for.items() if ASSUMED.get(facet) in values]
    if lacking == ["training"]:
        return "Outside training"
    return "If you do not use " + _either([_NAMES.get(one, one) for one in lacking]) if lacking else ""


def case_in_words(when: Mapping[str, str], signature: Signature) -> str:
    """For a case to which its author gave no `heading`."""
    parts = []
    for detail, pattern in when.items():
        name = detail.replace("_", " ")
        choices = [choice for choice in pattern.replace("\\", "").split("|") if choice]
        if pattern in ("", ".+"):
            continue
        if not _LITERAL_CHOICES.fullmatch(pattern):
            parts.append("in some cases" if name == "case" else f"depending on the {name}")
        elif name != "case":
            parts.append(f"if the {name} is {_either([f'`{choice}`' for choice in choices])}")
        elif phrases := _telling_phrases(choices, signature):
            parts.append(f"if the error says {_either([f'“{phrase}”' for phrase in phrases])}")
        else:
            parts.append(_either(choices).replace("-", " "))
    text = ", and ".join(parts) or "in some cases"
    return text[0].upper() + text[1:]


def _telling_phrases(cases: Sequence[str], signature: Signature) -> list[str]:
    """For each case, a phrase that only its own clauses have; none unless all have one."""
    phrases = []
    for case in cases:
        own = [phrase for rule in signature.messages if rule.details.get("case") == case for phrase in rule.text]
        others = {phrase for rule in signature.messages if rule.details.get("case") != case for phrase in rule.text}
        phrases += [phrase.strip(" :('").replace("`", "") for phrase in own if phrase not in others][:1]
    return phrases if len(phrases) == len(cases) else []


def _either(choices: Sequence[str]) -> str:
    if len(choices) > _MOST_CHOICES:
        choices = [*choices[: _MOST_CHOICES - 1], "the like"]
    return " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))
