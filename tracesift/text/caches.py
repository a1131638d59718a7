"""Caches that hold a log's text, so that a server can empty them between one log and the next."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_clearers: list[Callable[[], None]] = []


def text_cache(size: int) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        cached = lru_cache(size)(function)
        _clearers.append(cached.cache_clear)
        return cast(Function, cached)

    return decorate


def forget_text() -> None:
    for clear in _clearers:
        clear()
