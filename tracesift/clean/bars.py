"""Splits a line that a progress bar rewrote, or that another writer's text was glued to."""

from tracesift.clean.rows import Row, compiled
from tracesift.clean.streams import RANK, TEE

STATES_KEPT = 3  # enough to tell a bar that moves from one that stalled
# Every line that may need splitting holds one of these.
SIGNS = ("\r", "]:", "%|", "ETA", "Step: ", "/s]", "/s, ", "s/it", " [0", "% [")

# Of tqdm's bar, and of fastai's.
_STATE_END = (
    r"\[[\d:]{4,12}(?:<[^,\[\]]{1,24})?, (?:[^\[\]]|\[[^\[\]]{0,80}\]){1,400}+\]|^[\d.?]{1,9} ?(?:it/s|s/it)\]"
    r"|(?<=% )\[\d{1,12}/\d{1,12} [\d:]{4,12}<[^\[\]]{1,60}\]"
)
_DRAWN_BAR = r"\d%\||\[[=>.#\- ]{10}|[=.]{10}\]|[━█]{5}"
_BAR_END = r"(?:\||\d(?:ms|s|%|B/s|/step)?|nan|inf|\]|--)\s*$"
_GLUED_START = (
    r"Traceback \(most recent|\^C|\d{4}-\d\d-\d\d[ T]\d\d:|(?<![A-Z])[EWF]\d{4} \d\d:|\[[EWF]\d{0,4} "
    r"|(?<![A-Za-z_.])(?:[a-z_]{1,30}\.){0,6}[A-Z][A-Za-z]{0,40}(?:Error|Exception|Interrupt)\b"
    r"|(?<![\w/])/[\w./-]{1,200}: |(?<=\dms)/[a-z]{1,20}/"
    r"|(?<![A-Za-z])(?:[A-Z]{4,}[: ]|Killed|Segmentation|Aborted|Bus error"
    r"|Process \S+:|Exception |terminate called|slurmstepd|srun: |THCuda)"
)
_KERAS_STATE = r" *\d+/\d+ \[[=>.]{10,}\] - ETA: [\d:]+s?(?: - [a-z_\d]{1,60}: -?[\d.]+(?:e[-+]\d+)?)*"
_TAG = r"\[(?:rank|default)\d{1,7}\]:"


def may_need_splitting(text: str) -> bool:
    return "\r" in text or "]:" in text or (_may_hold_bar(text) and not _is_plain_state(text))


def split_overwritten(row: Row) -> list[Row] | None:
    """One row for each thing written, less the bar states that were soon overwritten. None if there is one thing."""
    text = row.text
    pieces: list[str] = []
    states: list[str] = []
    for written in _without_old_states(text.split("\r")):
        for tagged in _split_at_tags(written, row) if "]:" in written else (written,):
            for piece, is_bar in _split_after_bars(tagged):
                if is_bar:
                    if not states or states[-1] != piece:
                        states.append(piece)
                elif piece.strip():
                    pieces += (*states[-STATES_KEPT:], piece)
                    states.clear()
    pieces += states[-STATES_KEPT:]
    if "\r" not in text and len(pieces) < 2:
        return None
    rows = row.split(pieces or [""])
    for later in rows[1:]:
        later.level = None
    return rows


def _without_old_states(writes: list[str]) -> list[str]:
    """Drops, without a closer look, tqdm's and Keras's states that plenty of others follow."""
    kept: list[str] = []
    run = 0
    for written in reversed(writes):
        bar = written.rstrip()
        if _is_plain_state(bar):
            run += not kept or written != kept[-1]
        elif bar:
            run = 0
        if bar and run <= STATES_KEPT:
            kept.append(written)
    return kept[::-1]


def _is_plain_state(text: str) -> bool:
    if text.endswith("]"):
        return 0 <= text.find("%|") < 80 and text.count("[") == 1 and "rror" not in text
    return "] - ETA: " in text and "rror" not in text and compiled(_KERAS_STATE).fullmatch(text) is not None


def _may_hold_bar(text: str) -> bool:
    if "%|" in text or "ETA" in text or "Step: " in text or "% [" in text:
        return True
    return "]" in text and ("/s]" in text or "/s, " in text or "s/it" in text or ("s/" in text and " [0" in text))


def _split_at_tags(text: str, row: Row) -> list[str]:
    tags = list(compiled(rf"(?<!\]:){_TAG}").finditer(text))
    # A lone tag after a space or a quote is somebody's mention of one.
    expected = len(tags) > 1 or row.stream.find(RANK) or row.stream.find(TEE)
    starts = [0]
    for tag in tags:
        before = text[tag.start() - 1 : tag.start()]
        opens_a_traceback = text.startswith(" Traceback (most", tag.end())
        if before and before not in "`'\"(" and (expected or opens_a_traceback or before != " "):
            starts.append(tag.start())
    if len(starts) > 1 and "\\n" in text:
        return [text]  # an escaped string, which is split at its own line breaks
    return [text[start:end] for start, end in zip(starts, [*starts[1:], len(text)], strict=True)]


def _split_after_bars(text: str) -> list[tuple[str, bool]]:
    """The pieces of a text without CRs, each with whether it is a bar's state."""
    if _is_plain_state(text):
        return [(text, True)]
    pieces = []
    start = 0
    if "]" in text and ("<" in text or ", " in text or "it" in text[:16]) and _may_hold_bar(text):
        for end in compiled(_STATE_END).finditer(text):
            state = text[start : end.end()]
            # A bar drawn after a message shares its line, and the message must outlive the bar.
            label = state.partition("%|")[0] if "%|" in state else state[: end.start() - start].partition(" : |")[0]
            pieces.append((state, len(label) < 100 and "rror" not in label))
            start = end.end()
    if start:
        rest = text[start:] if text[start:].strip("[A ") else ""  # "[A" is what is left of a cursor movement
        return [*pieces, (rest if rest.startswith('  File "') else rest.lstrip(" "), False)]
    if not _may_hold_bar(text) or not (drawn := compiled(_DRAWN_BAR).search(text, 0, 120)):
        return [(text, False)]
    if glued := compiled(_GLUED_START).search(text, drawn.end(), drawn.end() + 600):
        state = text[: glued.start()].rstrip()
        return [(state, "rror" not in state), (text[glued.start() :], False)]
    is_bar = "rror" not in text and compiled(_BAR_END).search(text[-40:].rstrip()) is not None
    return [(text, is_bar)]
