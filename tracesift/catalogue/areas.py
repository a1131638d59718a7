"""The signatures by area, which is the folder that each lies in."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from tracesift.model.signature import Signature

_TITLES = {
    "accelerators": "Other accelerators",
    "cluster": "Clusters and containers",
    "compile": "Compilers",
    "cuda": "CUDA and GPUs",
    "data": "Data files and tables",
    "distributed": "Distributed training",
    "environment": "Installation and environment",
    "export": "Model export",
    "frameworks": "Other frameworks",
    "host": "Memory, disk and limits",
    "huggingface": "Hugging Face libraries",
    "jax": "JAX",
    "loader": "Data loading",
    "lua": "Lua and Torch7",
    "processes": "Crashes and child processes",
    "pytorch": "PyTorch",
    "scheduler": "Schedulers",
    "script": "Errors in the script",
    "sharding": "FSDP, ZeRO and sharding",
    "tensorflow": "TensorFlow",
}


class Area(NamedTuple):
    name: str
    signatures: list[Signature]


def area_title(name: str) -> str:
    return _TITLES.get(name) or name[:1].upper() + name[1:].replace("-", " ")


def by_area(signatures: Iterable[Signature]) -> list[Area]:
    ordered = sorted(signatures, key=lambda signature: (signature.area, signature.id))
    return [Area(name, list(own)) for name, own in groupby(ordered, key=lambda signature: signature.area)]
