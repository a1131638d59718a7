"""Tells a person's words from a program's. Programs print sentences too, so in doubt a line is output."""

from collections.abc import Container, Sequence

from tracesift.model.log import Line
from tracesift.model.observations import Layout, Observation, Output, Remark
from tracesift.text.patterns import LazyPattern

# Outside a post with code fences, every line of a person's holds one of these.
SIGNS = (
    *("@", "## ", "?", "i ", "i'", "i’", "my ", "our ", "anyone ", "thank", "，", "。", "：", "？"),
    *("same ", "similar ", "different ", "another "),
    *(" get", " gives", " yields", " hangs", " freezes", " ends", " stops", " dies"),
)

_LONGEST_PARAGRAPH = 2000
_WORDS = LazyPattern(r"(?:\b[A-Za-z][a-z']{0,20}[,.]? ){3}")
_OPENING = LazyPattern(r"@\w+ |#{2,4} [A-Z]|(?:Why|How|What|Does|Has|Any|Could) [^:]{0,300}\?$")
# A pattern that starts with a character is tried in far fewer places than one that starts with a word's edge.
_PERSONAL = LazyPattern(
    r"[ (\"“*](?=[A-Za-z])(?:(?<=[ (])(?:I(?:'m|'ve|'d|’m|’ve)?|i|[Mm]y|[Oo]ur|[Aa]nyone|[Tt]hanks?(?: you)?) [a-z]"
    r"|(?:[Ss]ame|[Ss]imilar|[Dd]ifferent|[Aa]nother) (?:error|issue|problem|run)\b"
    r"|(?:[Ww]e|[Ii]t|[Tt]his|[Tt]hat|script|job|training) "
    r"(?:now |just |then |still )?(?:gets?|gives|yields|hangs|freezes|ends|stops|dies)\b)"
)
_MACHINE = LazyPattern(
    r"\s{2}|\t|\W{0,3}[\w.]{0,80}(?:Error|Exception|Warning|ERROR|WARNING|INFO|FATAL|PANIC)\b"
    r"|\S{0,300}[/\\]\S{0,300}:|\w{1,20}: |\["
)
_SENTENCE = LazyPattern(r"\W{0,4}(?:[^\W\d_][\w'’-]{0,30}[\"”)]?[,;:.!?]? [\"“(]?){5}")
_HAN = LazyPattern(r"^[^\x00-\x7f]{2}.{0,200}[，。：？]")


def find_prose(lines: Sequence[Line], unsigned: Container[str], *, has_fences: bool) -> set[int]:
    """The positions of a person's lines. `unsigned` texts hold none of the SIGNS."""
    possible = lines if has_fences else [line for line in lines if line.text not in unsigned]
    return {line.position for line in possible if is_prose(line, has_fences=has_fences)}


def is_prose(line: Line, *, has_fences: bool) -> bool:
    if line.fenced or line.writer.key or line.time or line.level or len(line.text) < 8:
        return False
    text = line.text[:_LONGEST_PARAGRAPH]
    if not text.isascii() and _HAN.match(text):
        return "Error" not in text and "ERROR" not in text
    if " " not in text or _MACHINE.match(text):
        return False
    if _OPENING.match(text) or _PERSONAL.search(f" {text}"):
        return True
    # Whoever fences their log leaves only their own words outside.
    return has_fences and _WORDS.search(text) is not None


def is_all_prose(observations: Sequence[Observation]) -> bool:
    """Whether no line is plainly a program's, and most of the text is sentences."""
    words = total = 0
    for seen in observations:
        line = seen.line
        if not isinstance(seen.what, Output | Remark | Layout) or line.time or line.level or line.fenced:
            return False
        if line.text.startswith(("Warning: ", "WARNING: ")):
            return False
        total += len(line.text)
        words += len(line.text) if isinstance(seen.what, Remark) or _SENTENCE.match(line.text) else 0
    return 3 * words >= 2 * total
