"""Picks the thread that does a process's work, and names the place where it stands."""

from collections.abc import Sequence
from dataclasses import replace

from tracesift.model.signature import Shape
from tracesift.model.stacks import Frame, Role, Stack
from tracesift.signatures.shapes import ShapeMatcher

# The shapes that the rules know by name. signatures/shapes.toml says what each looks like.
IN_COLLECTIVE = "in-collective"
MAY_WAIT_FOR_RANKS = (IN_COLLECTIVE, "in-backward", "waits-for-gpu")
HELPERS = ("helper", "serves-forks")
WAITS_FOR_CHILD = "waits-for-child"
AT_WORK = ("working", "in-blocking-call", WAITS_FOR_CHILD, "in-brief-step", "in-event-loop")
ON_LOCK = ("on-lock", "in-openmp")
IDLE = ("queue-lock", "queue-read", "turning-idle", "idle-in-executor")
WAITS_FOR_WORKERS = (
    "waits-for-batch",
    "waits-for-result",
    "waits-on-queue",
    "joins-workers",
    "stops-workers",
    "stops-workers-briefly",
)


def own_frames(stack: Stack) -> tuple[Frame, ...]:
    """A forked worker's dump goes on into its parent's frames, as they were at the fork."""
    frames = stack.frames
    if stack.role != "thread" and stack.fate == "snapshot":
        for index in reversed(range(len(frames))):
            if frames[index].function == "_bootstrap" and frames[index].file.endswith("process.py"):
                return frames[index:]
    return frames


def python_frames(stack: Stack) -> tuple[Frame, ...]:
    """Its own, without the native ones that py-spy can put among them."""
    frames = own_frames(stack)
    if stack.sample is None or stack.sample.tool != "py-spy":
        return frames
    return tuple(frame for frame in frames if frame.user or frame.file.endswith((".py", ">"))) or frames


def shape_as(stack: Stack, role: Role, shapes: ShapeMatcher) -> Shape | None:
    """By its Python frames; where they show only work, by the native ones, or by where the kernel holds it."""
    frames = python_frames(stack)
    shape = shapes.shape_of(replace(stack, frames=frames, role=role))
    sample = stack.sample
    if shape is None or shape.name != "working" or sample is None:
        return shape
    deeper = own_frames(stack)
    while len(deeper) > len(frames) and deeper[-1].function == "?":
        deeper = deeper[:-1]  # a stripped libc
    if sample.kernel_function and not sample.active:
        deeper = (*deeper, Frame("[kernel]", None, sample.kernel_function))
    return shape if deeper == frames else shapes.shape_of(replace(stack, frames=deeper, role=role))


def working_thread(threads: Sequence[Stack], shapes: ShapeMatcher) -> Stack:
    """The main thread, unless it only hosts another that runs the user's code, as under Ray or a thread pool."""
    main = next((stack for stack in threads if stack.role != "thread"), None)
    others = [one for one in threads if one.role == "thread" and (one.user_frame or _runs_a_task(one, shapes))]
    if not others:
        return main or threads[0]
    place = _name(shape_as(main, "rank", shapes)) if main else "hosts-threads"
    best = max(others, key=lambda stack: _weight(stack, shapes))
    in_collective, _, active, runs_task, _ = _weight(best, shapes)
    hosted = (
        place == "hosts-threads"
        or (place == "waits-for-result" and runs_task)
        or (place in ("on-lock", "waits-on-queue", "waits-for-result", "in-event-loop") and active)
        or (place == "in-backward" and in_collective)  # a hook, on autograd's thread
    )
    return best if main is None or hosted else main


def _weight(thread: Stack, shapes: ShapeMatcher) -> tuple[bool, bool, bool, bool, int]:
    place = _name(shape_as(thread, "rank", shapes))
    return (
        place == IN_COLLECTIVE,
        place in (*MAY_WAIT_FOR_RANKS, "waits-for-batch"),
        bool(thread.sample and thread.sample.active),
        _runs_a_task(thread, shapes),
        sum(frame.user for frame in thread.frames),
    )


def _runs_a_task(thread: Stack, shapes: ShapeMatcher) -> bool:
    return _name(shapes.shape_of(thread)) == "runs-task"


def may_feed(thread: Stack, shapes: ShapeMatcher) -> bool:
    """Whether it may yet hand another thread something to do."""
    at_work = thread.user_frame is not None and _name(shape_as(thread, "rank", shapes)) in AT_WORK
    return at_work or _name(shapes.shape_of(thread)) == "serves-requests"


def _name(shape: Shape | None) -> str | None:
    return shape.name if shape else None
