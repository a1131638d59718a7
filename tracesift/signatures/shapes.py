"""Tells the user's frames from libraries', and names the place where a stack stands."""

from collections.abc import Sequence

from tracesift.model.signature import Shape, StackRule
from tracesift.model.stacks import Frame, Stack
from tracesift.signatures.database import Database
from tracesift.signatures.searcher import Searcher


def frame_text(frame: Frame) -> str:
    path = frame.file.replace("\\", "/")
    return f"{path}:{frame.function}: {frame.code or ''}"


class ShapeMatcher:
    """Remembers its answers, since thousands of processes print the same frames."""

    def __init__(self, database: Database, searcher: Searcher) -> None:
        self._database = database
        self._searcher = searcher
        self._user_paths: dict[str, bool] = {}
        self._marked: dict[tuple[Frame, ...], tuple[Frame, ...]] = {}
        self._shapes: dict[tuple[object, ...], Shape | None] = {}
        self._operations: dict[tuple[Frame, ...], str | None] = {}

    def mark_user_frames(self, stack: Stack) -> tuple[Frame, ...]:
        if stack.language == "native" or stack.role == "launcher":
            return stack.frames
        marked = self._marked.get(stack.frames)
        if marked is None:
            marked = tuple(frame._replace(user=self._is_user_path(frame.file)) for frame in stack.frames)
            self._marked[stack.frames] = marked
        return marked

    def _is_user_path(self, file: str) -> bool:
        if file not in self._user_paths:
            path = file.replace("\\", "/")
            self._user_paths[file] = not any(
                self._searcher.finds(library, path) for library in self._database.libraries
            )
        return self._user_paths[file]

    def shape_of(self, stack: Stack) -> Shape | None:
        names = stack.names if stack.language == "native" else ()
        key = (stack.frames, stack.role, stack.lacks_end, stack.exception, names)
        if key not in self._shapes:
            frames = self.mark_user_frames(stack)
            texts = [frame_text(frame) for frame in frames]
            fitting = (shape for shape in self._database.shapes if frames and self._fits(shape, stack, frames, texts))
            self._shapes[key] = next(fitting, None)
        return self._shapes[key]

    def operation_in(self, frames: Sequence[Frame]) -> str | None:
        """The outermost call of a collective, or else the innermost function."""
        if (key := tuple(frames)) not in self._operations:
            patterns = [shape.operation for shape in self._database.shapes if shape.operation]
            called = (one for one in frames if any(self._searcher.finds(call, frame_text(one)) for call in patterns))
            frame = next(called, frames[-1] if frames else None)
            self._operations[key] = frame.function.strip("_") if frame and not frame.user else None
        return self._operations[key]

    def _fits(self, shape: Shape, stack: Stack, frames: Sequence[Frame], texts: Sequence[str]) -> bool:
        finds = self._searcher.finds
        if (shape.roles and stack.role not in shape.roles) or (shape.cut_off and not stack.lacks_end):
            return False
        if shape.interrupted and stack.exception != "KeyboardInterrupt":
            return False
        if shape.thread and not any(finds(shape.thread, name) for name in stack.names[:1]):
            return False
        if shape.innermost and not finds(shape.innermost, texts[-1]):
            return False
        passed = 0
        for number, pattern in enumerate(shape.through, 1):
            places = [index for index in range(passed, len(texts)) if finds(pattern, texts[index])]
            if not places:
                return False
            passed = (places[-1] if number == len(shape.through) else places[0]) + 1
        if shape.library_only and any(frame.user for frame in frames[passed:]):
            return False
        return not (shape.unless and any(finds(shape.unless, text) for text in texts))


def workers_fit(rule: StackRule, shapes: set[str | None]) -> bool:
    """`shapes` holds the shape of every worker that printed a stack."""
    if rule.no_worker and shapes:
        return False
    if rule.every_worker and not (shapes and shapes <= set(rule.every_worker)):
        return False
    return not rule.some_worker or bool(shapes & set(rule.some_worker))
