"""Who may be writing to one stream."""

from collections.abc import Sequence
from operator import attrgetter

from tracesift.job.events import eventful
from tracesift.model.observations import Exited, Layout, Observation
from tracesift.model.stacks import Announcement


class Writers:
    def __init__(self, observations: Sequence[Observation]) -> None:
        writers, printing = (set(map(attrgetter(name), observations)) for name in ("writer", "line.writer"))
        observations = eventful(observations)
        layouts = [seen.what for seen in observations if isinstance(seen.what, Layout)]
        ranks = {writer.rank for writer in printing}
        labelled = all(writer.rank is not None for writer in printing)
        exits = [seen for seen in observations if isinstance(seen.what, Exited)]
        several_tasks = any(seen.writer.task for seen in exits)
        self.shared = (
            len({writer.key for writer in printing if writer.rank != 0} | ({""} if 0 in ranks else set())) > 1
            or any(isinstance(seen.what, Announcement) and seen.what.role == "worker" for seen in observations)
            or (not labelled and (several_tasks or any(layout.peers for layout in layouts)))
        )
        # Otherwise it is shared only by one program and the workers that it started.
        self.has_peers = any(
            one.rank is not None or (one.key and not (one.name or one.pid)) for one in printing
        ) or any(
            seen.what.peers for seen in observations if isinstance(seen.what, Layout) and not seen.line.writer.name
        )
        self.several_nodes = (
            any(layout.nodes > 1 for layout in layouts)
            or any(one.rank != one.local_rank for one in writers if one.rank is not None and one.local_rank is not None)
            or several_tasks
        )
        # torchrun tells of an exit twice, and may relay old output in between.
        self.last_reports = set({seen.writer.pid or id(seen): seen for seen in exits}.values())
