"""The names that inference engines give their worker processes."""

from tracesift.text.patterns import LazyPattern

# With one axis of parallelism, a worker's place on it is its rank. Expert and decode groups reuse those workers.
ENGINE_RANK = r"_[TP]P(?P<rank>\d{1,4})(?:_(?:EP|DCP)\d{1,4}){0,2}"
_TITLE = LazyPattern(rf"(?:VLLM::Worker|sglang::scheduler){ENGINE_RANK}\s*$")


def rank_in_title(command_line: str) -> int | None:
    match = _TITLE.match(command_line)
    return int(match["rank"]) if match else None
