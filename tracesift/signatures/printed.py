"""Finds the fix that an error's own text gives."""

import re
from collections.abc import Iterator

from tracesift.text.patterns import LazyPattern

_LONGEST_MESSAGE = 4000
_LONGEST_SENTENCE = 300
_VERB = (
    "(?:add|call|change|decrease|disable|downgrade|enable|export|increase|install|lower|pass|provide|raise|reduce"
    "|re-?install|remove|rename|replace|re-?run|run|set|specify|switch|try|uninstall|unset|update|upgrade|use|wrap)"
)
# A full stop inside backticks ends no sentence.
_SENTENCE = LazyPattern(r"(?:`[^`]{1,200}`|\b(?:e\.g|i\.e|vs)\.|[^.!?]|[.!?](?=\S))+[.!?]?")
_TYPE = LazyPattern(r"(?:[\w.]{0,120}(?:Error|Exception): +)*")
_REMEDY = LazyPattern(
    rf"(?i)(?:^|[,;:] )(?:(?:or|and|then|instead|alternatively|otherwise|either),? )?"
    rf"{_VERB} (?!(?:to|of|is|was|failed)\b)"
    rf"|\b(?:please|you (?:can|could|should|must|may|might|will|need to|have to))\b(?: \w+){{0,3}} {_VERB}\b"
    r"|\b(?:consider|try|by) \w+ing\b|\b(?:make sure|did you forget|(?:pip3?|conda) install)\b"
)
_CORRECTION = LazyPattern(r"Did you mean:? ['`\"]?[\w.-]+|Did you forget to import")
_SETTING = LazyPattern(
    r"(?<![\w-])--[a-z][\w-]+|\b(?:pip3?|conda|apt|apt-get) install [\w'\"-]"
    r"|lease (?:install|upgrade|update|downgrade) (?!it\b|them\b)[\w'\"]|\b[a-z]\w+(?:\.[a-z_]\w+){2,}"
    r"|\b[A-Za-z]\w*=(?=[\w'\"])|\b[A-Z][A-Z\d]*(?:_[A-Z\d]+)+\b|`[^`]+`|\b[a-z]\w*(?:\.\w+)+\("
)
# Ways to learn more or to hide the error cure nothing. And a log is untrusted: pass on no address or shell pipe.
_NO_CURE = LazyPattern(
    r"(?i)debug|verbose|buffering|(?:for|to get|to see) (?:(?:even )?more|details|a complete)|(?:stack ?|back)trace"
    r"|trace ?back|\breport\b|\ban issue\b|to (?:continue this|start a new) run|`repo_type` argument if needed"
    r"|suppress|silence|device-side assertions|anomaly detection|://|\bwww\.|\||\$\(|\b(?:sudo|curl|wget|rm) "
)


def printed_fixes(message: str, known: str = "") -> Iterator[str]:
    """The sentences that tell the reader to do something, and name the option, call or package to do it with.

    Those that name a setting which the `known` text names are left out.
    """
    text = " ".join(message[:_LONGEST_MESSAGE].split())
    for found in _SENTENCE.compiled.finditer(text):
        sentence = _TYPE.compiled.sub("", found[0].strip(), count=1)
        is_correction = "Did you" in sentence and _CORRECTION.search(sentence) is not None
        if len(sentence) > _LONGEST_SENTENCE or not (is_correction or _SETTING.search(sentence)):
            continue
        if _settings(sentence) & _settings(known):
            continue
        # What stands in quotes is data that the error only shows.
        own_words = re.sub(r"""(?<!\w)(['"]).*?\1""", "''", sentence)
        if (is_correction or _REMEDY.search(own_words)) and not _NO_CURE.search(sentence):
            yield sentence if sentence.count("`") % 2 == 0 else sentence.replace("`", "'")


def _settings(text: str) -> set[str]:
    return {name.lstrip("-").replace("-", "_") for name in re.findall(r"--[\w-]+|\b[^\W_]+_\w+", text)}
