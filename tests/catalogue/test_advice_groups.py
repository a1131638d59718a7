import pytest

from tracesift.catalogue.advice import advice_groups
from tracesift.model.signature import Advice, MessageRule, Signature


def groups(*advice):
    rule = MessageRule(("failed",), pattern=r"(?P<path>\S+) (?P<joined>\d+)/(?P<expected>\d+)")
    signature = Signature(
        "id",
        "title",
        "explanation",
        "area",
        "path",
        messages=(rule, MessageRule(("is a stub",), details={"case": "stub"})),
        advice=advice,
    )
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
        ({"case": "stub"}, "If the error says “is a stub”"),
        ({"xid": "94|95"}, "If the xid is `94` or `95`"),
        ({"library": r"lib(GL|SM)\b.*"}, "Depending on the library"),
    ],
)
def test_a_case_without_a_heading_shows_no_pattern(when, heading):
    assert groups(Advice("fix", "a", when)) == [(heading, ["a"])]


def test_steps_for_other_jobs_follow_under_their_own_headings():
    assert groups(
        Advice("fix", "a", only_for={"framework": ["jax", "tensorflow"], "workload": ["training"]}),
        Advice("fix", "b", not_for={"framework": ["pytorch"]}),
        Advice("fix", "c", only_for={"framework": ["pytorch"]}, not_for={"system": ["windows"]}),
    ) == [("In most cases", ["c"]), ("With JAX or TensorFlow", ["a"]), ("If you do not use PyTorch", ["b"])]


def test_placeholders_are_worded_and_a_stand_in_is_not_repeated():
    assert groups(
        Advice("check", "{path} has {joined} of {expected}. Run `ls {path} ${HOME}` on {path}."),
        Advice("check", "List the file.", {"path": ""}),
    ) == [("", ["`PATH` has N of M. Run `ls PATH ${HOME}` on `PATH`."])]
