"""Who wrote a file, by its path."""

import re

from tracesift.model.log import ANONYMOUS, Writer

# The patterns are compiled on first use: most paths never reach them.
_LOCAL_RANKS = (
    r"(?:^|/)attempt_\d+/(\d{1,6})(?=/[^/]+$)",  # torchrun --log-dir
    r"(?:^|/)workerlog\.(\d{1,6})(?=(?:\.[a-z]\w*)*$)",  # paddle.distributed.launch
    r"(?<![a-z])local[_-]?rank[_.=-]?(\d{1,6})(?=(?:[_.-][^/]*)?(?:/[^/]+)?$)",
)
_GLOBAL_RANKS = (
    r"(?<![a-z])(?<!local[_-])(?<!node[_-])(?<![dtpe]p[_-])rank[_.=-]?(\d{1,6})(?=(?:[_.-][^/]*)?$)",  # train_rank3.log
    r"(?:^|/)(?:global[_-]?)?rank[_.=-]?(\d{1,6})(?=/[^/]+$)",  # rank_3/train.log, Open MPI's 1/rank.3/stderr
    r"(?:^|/)[^/]*@\d+\.(\d{1,6})(?=\.(?:out|err)[^/]*$)",  # Open MPI 5's NAME.prterun-HOST-PID@1.3.err
)
_MATRIX_RANK = r"(?<![a-z])(?:q?lora|dora|low|svd|adapter)(?![a-z])[^/]*$"


def writer_of(path: str) -> Writer:
    path = plain_path(path)
    if not any(word in path for word in ("rank", "attempt_", "workerlog", "@")):
        return ANONYMOUS
    local = next(filter(None, (re.search(pattern, path) for pattern in _LOCAL_RANKS)), None)
    world = next(filter(None, (re.search(pattern, path) for pattern in _GLOBAL_RANKS)), None)
    if world and re.search(_MATRIX_RANK, path[: world.end()]):
        world = None
    local_rank = int(local[1]) if local else None
    if world:
        return Writer(f"rank{int(world[1])}", rank=int(world[1]), local_rank=local_rank)
    # Every node has the same local ranks, so only the whole path tells their processes apart.
    return Writer(path[: local.end()], local_rank=local_rank) if local else ANONYMOUS


def plain_path(path: str) -> str:
    return path[-512:].replace("\\", "/").lower()
