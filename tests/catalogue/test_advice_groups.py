import pytest

from tracesift.catalogue.advice import advice_groups
from tracesift.model.signature import Advice, MessageRule, Signature


def groups(*advice):
    rule = MessageRule(("failed",), pattern=r"(?P<path>\S+) (?P<joined>\d+)/(?P<expected>\d+)")
    signature = Signature("id", "title", "explanation", "area", "path", messages=(rule,), advice=advice)
    return [(group.heading, [step.text for step in group.steps]) for group in advice_groups(signature)]


def test_the_common_case_is_first_and_a_heading_covers_its_whole_case():
    assert groups(
        Advice("fix", "a", {"case": "rare"}, heading="If it is rare"),
        Advice("fix", "b", {"case": "(?!rare).*"}),
        Advice("fix", "c", {"case": "rare"}),
        Advice("fix", "d"),
    ) == [("In most cases", ["b", "d"]), ("If it is rare", ["a", "c"])]


@pytest.mark.parametrize(
    ("when", "heading"),
    [
        ({"case": "other-process"}, "Other process"),
        ({"xid": "94|95"}, "If the xid is 94 or 95"),
        ({"library": r"lib(GL|SM)\b.*"}, "Depending on the library"),
    ],
)
def test_a_case_without_a_heading_shows_no_pattern(when, heading):
    assert groups(Advice("fix", "a", when)) == [(heading, ["a"])]


def test_placeholders_are_worded_and_a_stand_in_is_not_repeated():
    assert groups(
        Advice("check", "{path} has {joined} of {expected}. Run `ls {path} ${HOME}` on {path}."),
        Advice("check", "List the file.", {"path": ""}),
    ) == [("", ["The path has N of M. Run `ls PATH ${HOME}` on the path."])]
