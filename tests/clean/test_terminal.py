import random
import unicodedata

import pytest
from support.cleaning import clean, texts

from tracesift.clean import clean_lines, clean_name
from tracesift.model.log import ANONYMOUS, RawLine


def bar(step):
    return f"fit: {step:3}%|##        | {step}/100 [00:{step:02}<01:10,  1.20it/s, loss=0.8]"


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("\x1b]8;;https://example.org\x1b\\link\x1b]8;;\x1b\\", "link"),
        ("[[32mready[0m]", "[ready]"),
        ("\\u001b[31mfailed\\u001b[0m", "failed"),
        ("teh\b\bhe end", "the end"),
        ("a\0\0b\x07\u202ec\u200b", "abc"),
        ("\x03Process Worker-1:", "Process Worker-1:"),
        ("bad \udcff byte", "bad \ufffd byte"),
        ("done^M", "done"),
        ("done␍", "done"),
    ],
)
def test_codes_are_removed(written, read):
    assert texts(written) == [read]


@pytest.mark.parametrize("text", ["a\tb", "^C", "took [5m 12s] so far [0m 3s]", "see item #015 and #011", "x[1m]"])
def test_look_alikes_stay(text):
    assert texts(text) == [text]


def test_no_control_character_survives_any_packing():
    generator = random.Random(4)
    parts = [
        *'\x1b\r\b\0\x9b\u202e[]{}"\\ |>`',
        "&#27;",
        "&#10;",
        "&#13;",
        "\\n",
        "\\u001b",
        "\\r",
        "#012",
        "#033[",
        "\n",
    ]
    parts += ['{"log": "', '{"rank": 1, "host": "\\u001b\\n", "msg": "', '"}', '  File "a", line 1, in f', "[rank1]: "]
    for _ in range(600):
        for line in clean("".join(generator.choices(parts, k=14))):
            shown = f"{line.text}{line.time}{line.writer.key}{line.writer.host}".replace("\t", "")
            assert not any(unicodedata.category(character) in ("Cc", "Cf", "Cs") for character in shown)


def test_a_bar_keeps_its_last_states_and_its_line_number():
    lines = clean("start\n" + "".join(f"\r{bar(step)}" for step in range(50)))
    assert [(line.number, line.text) for line in lines[1:]] == [(2, bar(47)), (2, bar(48)), (2, bar(49))]
    assert [line.position for line in lines] == [0, 1, 2, 3]


def test_text_between_states_is_never_dropped():
    states = [bar(step) for step in range(20)]
    states[2] += "ValueError: empty shard"
    states[9] = "saving checkpoint"
    read = texts("\r".join(states))
    assert read[2:4] == [bar(2), "ValueError: empty shard"]
    assert "saving checkpoint" in read


@pytest.mark.parametrize(
    "state",
    [bar(7), "9it [00:04,  2.10it/s]", " 12/400 [>.............................] - ETA: 41s - loss: 0.6931"],
)
@pytest.mark.parametrize(
    "error", ["Traceback (most recent call last):", "Killed", "OSError: [Errno 5] Input/output error"]
)
def test_an_error_is_split_off_a_bar(state, error):
    assert texts(f"start\n{state}{error}") == ["start", state, error]


def test_a_glued_prefix_names_its_own_writer():
    first, second = clean(f"0: [default0]:{bar(3)}[default1]:[rank5]: Traceback (most recent call last):")
    assert (first.writer.task, first.writer.local_rank, first.writer.rank) == (0, 0, None)
    assert (second.writer.task, second.writer.local_rank, second.writer.rank) == (0, 1, 5)
    assert second.text == "Traceback (most recent call last):"


def test_gaps_repeats_and_positions_carry_over():
    raw = [RawLine(90, "one\rtwo", after_gap=True, repeats=3)]
    lines = clean_lines(raw, source="a.log", writer=ANONYMOUS, first_position=7, redact=True)
    assert [(line.source, line.position, line.after_gap, line.repeats) for line in lines] == [
        ("a.log", 7, True, 3),
        ("a.log", 8, False, 3),
    ]


def test_names_are_made_safe():
    name = "run\x1b[2J\n/hf_" + "Ab1" * 12 + ".log"
    assert clean_name(name, True) == "run /[redacted].log"
    assert "hf_Ab1" in clean_name(name, False)
