"""The shuffle as a list of steps, each one thing that one traceback wrote."""

from collections import defaultdict
from collections.abc import Sequence

from tracesift.model.stacks import Frame
from tracesift.parse.python.tokens import BLANK, CARETS, ELLIPSIS, EXCEPTION, FRAME, HEADER, REPEAT, TEXT
from tracesift.untangle.code import looks_like_code
from tracesift.untangle.pieces import Piece, shape_of


class Step:
    """A header, a frame, a source line that came apart from its frame, a repeat count or an exception."""

    __slots__ = ("adjacent", "elided", "frame", "kind", "needs", "owes", "pieces")

    def __init__(self, piece: Piece, adjacent: bool) -> None:
        self.kind = piece.token.kind
        self.pieces = [piece]
        self.adjacent = adjacent  # nobody else wrote between the step before and this one
        self.frame: Frame | None = None
        self.owes = ""  # the source line that its writer must print next
        self.needs = ""  # the source line that it is
        self.elided = False


def make_steps(pieces: Sequence[Piece], codes: dict[Frame, str]) -> tuple[list[Step], list[Piece]]:
    """The steps, and the pieces that belong to no traceback."""
    frames = {frame: frame._replace(code=code) for frame, code in codes.items()}
    sources = set(codes.values())
    unindented = {piece.token.text for piece in pieces if piece.token.kind == TEXT and not piece.token.indent}
    chatter = {shape_of(text) for text in unindented - sources if not looks_like_code(text)}
    steps: list[Step] = []
    foreign: list[Piece] = []
    owing: dict[str, list[Step]] = defaultdict(list)
    adjacent = in_source = False
    for piece in pieces:
        token = piece.token
        kind = token.kind
        if kind == TEXT and owing.get(token.text):
            debtors = owing[token.text]
            debtor = debtors.pop()
            if debtor is steps[-1] and not debtors:
                debtor.pieces.append(piece)
            else:
                debtor.owes = token.text
                steps.append(Step(piece, adjacent))
                steps[-1].needs = token.text
            adjacent = in_source = True
        elif kind in (FRAME, HEADER, EXCEPTION, REPEAT):
            step = Step(piece, adjacent)
            steps.append(step)
            if token.frame:
                step.frame = frames.get(token.frame, token.frame)
                if token.detail:
                    step.frame = step.frame._replace(code=token.detail)
                elif step.frame.code:
                    owing[step.frame.code].append(step)
            adjacent, in_source = True, kind == FRAME
        elif kind == BLANK:
            if steps and steps[-1].kind == EXCEPTION:
                foreign.append(piece)
        elif steps and (kind == CARETS or _is_more_source(piece, in_source, sources, chatter, steps[-1])):
            if steps[-1].kind in (FRAME, TEXT):
                steps[-1].pieces.append(piece)
        elif kind == ELLIPSIS and steps and steps[-1].kind != EXCEPTION:
            steps[-1].pieces.append(piece)
            steps[-1].elided = True
        else:
            foreign.append(piece)
            adjacent = in_source = False
    return steps, foreign


def _is_more_source(piece: Piece, in_source: bool, sources: set[str], chatter: set[str], last: Step) -> bool:
    """A statement's later lines, or a source line whose frame is not known."""
    token = piece.token
    if token.kind not in (TEXT, ELLIPSIS):
        return False
    if token.text in sources:
        return True
    if in_source and token.indent >= 4 and piece.whole_line:
        return token.indent > 4 or shape_of(token.text) not in chatter
    if last.kind == EXCEPTION and piece.whole_line:
        return False
    return looks_like_code(token.text) and (token.indent == 4 or (not piece.whole_line and token.text.endswith(")")))
