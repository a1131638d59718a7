"""The grid of ranks: a cell for each in a small job, a cell for each run of like ranks in a large one."""

from collections.abc import Mapping
from typing import NamedTuple

from tracesift.model.report import RankState

MAX_CELLS = 128
_BY_INTEREST: tuple[RankState, ...] = ("culprit", "silent", "failed", "unseen", "victim")


class Cell(NamedTuple):
    first: int
    last: int
    state: RankState


class RankGrid(NamedTuple):
    total: int
    cells: list[Cell]
    groups: list[tuple[RankState, list[int]]]
    left_out: int  # ranks without a cell


def rank_grid(ranks: Mapping[int, RankState]) -> RankGrid | None:
    if len(ranks) < 2:
        return None
    fold = len(ranks) > MAX_CELLS
    cells: list[Cell] = []
    members: dict[RankState, list[int]] = {state: [] for state in _BY_INTEREST}
    for rank, state in sorted(ranks.items()):
        members[state].append(rank)
        if fold and cells and cells[-1].state == state and cells[-1].last == rank - 1:
            cells[-1] = Cell(cells[-1].first, rank, state)
        else:
            cells.append(Cell(rank, rank, state))
    cells = sorted(sorted(cells, key=lambda cell: _BY_INTEREST.index(cell.state))[:MAX_CELLS])
    shown = sum(cell.last - cell.first + 1 for cell in cells)
    return RankGrid(len(ranks), cells, [group for group in members.items() if group[1]], len(ranks) - shown)
