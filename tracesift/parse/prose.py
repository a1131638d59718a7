"""Tells a person's words from a program's. Programs print sentences too, so in doubt a line is output."""

from tracesift.model.log import Line
from tracesift.text.patterns import LazyPattern

_LONGEST_PARAGRAPH = 2000
_WORDS = LazyPattern(r"(?:\b[A-Za-z][a-z']{0,20}[,.]? ){3}")
_PERSONAL = LazyPattern(
    r"(?:^|[ (])(?:I(?:'m|'ve|'d|’m|’ve)?|i|[Mm]y|[Oo]ur|[Aa]nyone|[Tt]hanks?(?: you)?) [a-z]"
    r"|^@\w+ |^#{2,4} [A-Z]|^(?:Why|How|What|Does|Has|Any|Could) [^:]{0,300}\?$"
    r"|\b(?:[Ss]ame|[Ss]imilar|[Dd]ifferent|[Aa]nother) (?:error|issue|problem|run)\b"
    r"|\b(?:[Ww]e|[Ii]t|[Tt]his|[Tt]hat|script|job|training) "
    r"(?:now |just |then |still )?(?:gets?|gives|yields|hangs|freezes|ends|stops|dies)\b"
)
_MACHINE = LazyPattern(
    r"\s{2}|\t|\W{0,3}[\w.]{0,80}(?:Error|Exception|Warning|ERROR|WARNING|INFO|FATAL|PANIC)\b"
    r"|\S{0,300}[/\\]\S{0,300}:|\w{1,20}: |\["
)
_HAN = LazyPattern(r"^[^\x00-\x7f]{2}.{0,200}[，。：？]")


def is_prose(line: Line, *, has_fences: bool) -> bool:
    text = line.text[:_LONGEST_PARAGRAPH]
    if line.fenced or line.writer.key or line.time or line.level or len(text) < 8:
        return False
    if not text.isascii() and _HAN.match(text):
        return "Error" not in text and "ERROR" not in text
    if " " not in text or _MACHINE.match(text):
        return False
    if _PERSONAL.search(text):
        return True
    # Whoever fences their log leaves only their own words outside.
    return has_fences and _WORDS.search(text) is not None
