"""What one application holds for its lifetime: the signatures, the workers and the webhook's queue."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path

from flask import Flask

from tracesift import NamedInput
from tracesift.catalogue.index import WordIndex
from tracesift.model.limits import Limits
from tracesift.model.report import Report
from tracesift.signatures import load_database
from tracesift.web.analyzer import Analyzer
from tracesift.web.workers import WorkerPool


class Service:
    def __init__(self, signatures: tuple[Path, ...], unpacked_bytes: int, workers: int, time_limit: float) -> None:
        self.database = load_database(signatures)
        self.unpacked_bytes = unpacked_bytes
        self.analyzer = Analyzer(signatures, Limits(unpacked_bytes=unpacked_bytes))
        self.workers = WorkerPool(workers, time_limit, partial(load_database, signatures))
        self.on_close = ExitStack()  # last in, first out: whatever uses the workers closes before them
        self.on_close.callback(self.workers.close)

    @cached_property
    def word_index(self) -> WordIndex:
        return WordIndex(self.database)

    def analyze(self, inputs: Sequence[NamedInput]) -> Report:
        logs = [(name, data if isinstance(data, bytes) else data.read()) for name, data in inputs]
        return self.workers.run(partial(self.analyzer.report, logs))

    def close(self) -> None:
        self.on_close.close()


def service_of(app: Flask) -> Service:
    service: Service = app.extensions["tracesift"]
    return service
