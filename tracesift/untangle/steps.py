"""The interleaving as a list of steps, each one thing that one traceback wrote."""

from collections import defaultdict
from collections.abc import Sequence

from tracesift.model.stacks import Frame
from tracesift.tracebacks.tokens import BLANK, CARETS, ELLIPSIS, EXCEPTION, FRAME, HEADER, REPEAT, TEXT
from tracesift.untangle.code import looks_like_code
from tracesift.untangle.pieces import Piece, shape_of


class SearchStep:
    """A header, a frame, a source line that came apart from its frame, a repeat count or an exception."""

    __slots__ = ("adjacent", "awaits", "elided", "frame", "kind", "needs", "pieces")

    def __init__(self, piece: Piece, adjacent: bool) -> None:
        self.kind = piece.token.kind
        self.pieces = [piece]
        self.adjacent = adjacent  # nobody else wrote between the step before and this one
        self.frame: Frame | None = None
        self.awaits = ""  # the source line that its writer must print next
        self.needs = ""  # the source line that it is
        self.elided = False


def make_steps(pieces: Sequence[Piece], codes: dict[Frame, str]) -> tuple[list[SearchStep], list[Piece]]:
    """The steps, and the pieces that belong to no traceback."""
    frames = {frame: frame._replace(code=code) for frame, code in codes.items()}
    sources = set(codes.values())
    unindented = {piece.token.text for piece in pieces if piece.token.kind == TEXT and not piece.token.indent}
    routine = {shape_of(text) for text in unindented - sources if not looks_like_code(text)}
    steps: list[SearchStep] = []
    foreign: list[Piece] = []
    awaiting: dict[str, list[SearchStep]] = defaultdict(list)
    adjacent = in_source = False
    for piece in pieces:
        token = piece.token
        kind = token.kind
        if kind == TEXT and awaiting.get(token.text):
            awaiting_frames = awaiting[token.text]
            owner = awaiting_frames.pop()
            if owner is steps[-1] and not awaiting_frames:
                owner.pieces.append(piece)
            else:
                owner.awaits = token.text
                steps.append(SearchStep(piece, adjacent))
                steps[-1].needs = token.text
            adjacent = in_source = True
        elif kind in (FRAME, HEADER, EXCEPTION, REPEAT):
            step = SearchStep(piece, adjacent)
            steps.append(step)
            if token.frame:
                step.frame = frames.get(token.frame, token.frame)
                if token.detail:
                    step.frame = step.frame._replace(code=token.detail)
                elif step.frame.code:
                    awaiting[step.frame.code].append(step)
            adjacent, in_source = True, kind == FRAME
        elif kind == BLANK:
            if steps and steps[-1].kind == EXCEPTION:
                foreign.append(piece)
        elif steps and (kind == CARETS or _is_more_source(piece, in_source, sources, routine, steps[-1])):
            if steps[-1].kind in (FRAME, TEXT):
                steps[-1].pieces.append(piece)
        elif kind == ELLIPSIS and steps and steps[-1].kind != EXCEPTION:
            steps[-1].pieces.append(piece)
            steps[-1].elided = True
        else:
            foreign.append(piece)
            adjacent = in_source = False
    return steps, foreign


def _is_more_source(piece: Piece, in_source: bool, sources: set[str], routine: set[str], last: SearchStep) -> bool:
    """A statement's later lines, or a source line whose frame is not known."""
    token = piece.token
    if token.kind not in (TEXT, ELLIPSIS):
        return False
    if token.text in sources:
        return True
    if in_source and token.indent >= 4 and piece.whole_line:
        return token.indent > 4 or shape_of(token.text) not in routine
    if last.kind == EXCEPTION and piece.whole_line:
        return False
    return looks_like_code(token.text) and (token.indent == 4 or (not piece.whole_line and token.text.endswith(")")))
