"""Says why a training job died or hung, from its log. docs/reports.md describes the names exported here."""

from importlib import import_module
from typing import TYPE_CHECKING

from tracesift.errors import InputError, LimitError, SignatureError, TracesiftError
from tracesift.version import __version__

if TYPE_CHECKING:
    from tracesift.api import analyze, analyze_text
    from tracesift.model.limits import Limits
    from tracesift.model.report import Report
    from tracesift.read import NamedInput
    from tracesift.report import render

__all__ = [
    "InputError",
    "LimitError",
    "Limits",
    "NamedInput",
    "Report",
    "SignatureError",
    "TracesiftError",
    "__version__",
    "analyze",
    "analyze_text",
    "render",
]

_HOMES = {
    "analyze": "api",
    "analyze_text": "api",
    "Limits": "model.limits",
    "NamedInput": "read",
    "Report": "model.report",
    "render": "report",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
