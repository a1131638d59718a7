import random

import pytest
from support.reading import CRASH, Pipe, numbered, read, steps, texts

from tracesift import analyze

TEXT = CRASH.replace("otter", "données/模型")
WAYS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.encode()[:-1],
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be with a bom": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "leading hole": lambda text: bytes(600_000) + text.encode(),
    "utf-32": lambda text: text.encode("utf-32"),
}


@pytest.mark.parametrize("way", WAYS)
def test_the_ways_of_saving_text_agree(way):
    assert numbered(read(Pipe(WAYS[way](TEXT)))) == numbered(read(TEXT))


@pytest.mark.parametrize("way", WAYS)
def test_they_agree_through_the_prefilter(way):
    text = "job starts\non two nodes\nwith a warm cache\n" + steps(9000) + TEXT + steps(9000)
    assert numbered(read(WAYS[way](text))) == numbered(read(text))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
def test_ascii_survives_wide_text_without_a_mark(encoding):
    assert texts(read(CRASH.encode(encoding))) == CRASH.splitlines()


@pytest.mark.parametrize(
    ("code_page", "message"),
    [
        ("cp1252", "Die Auslagerungsdatei ist zu klein für größere Blöcke"),
        ("cp1251", "Файл подкачки слишком мал для завершения операции"),
        ("gbk", "页面文件太小，无法完成操作。"),
        ("cp932", "ページング ファイルが小さすぎるため、この操作を完了できません。"),
    ],
)
def test_a_code_page_log_gets_the_same_diagnosis(code_page, message):
    text = (
        f"{message}\nTraceback (most recent call last):\n"
        '  File "C:\\fit\\run.py", line 2, in <module>\n    import torch\n'
        f'OSError: [WinError 1455] {message} Error loading "C:\\env\\torch\\lib\\cublas64_11.dll" or one of its dependencies.\n'
    )
    diagnosis, plain = analyze(text.encode(code_page)).diagnosis, analyze(text.encode()).diagnosis
    assert (diagnosis.outcome, diagnosis.id, diagnosis.confidence) == ("failed", plain.id, plain.confidence)
    assert plain.id is not None


def test_stray_bytes_never_cost_an_ascii_character():
    rng = random.Random(3)
    for _ in range(60):
        junk = bytes(rng.randrange(128, 256) for _ in range(rng.randrange(1, 12)))
        assert texts(read(b"start\n" + junk + b"MemoryError: none left\n"))[-1].endswith("MemoryError: none left")


def test_damage_leaves_the_utf8_lines_alone():
    reading = read("chargé ██\n".encode() + b"\xff\xfe\x81\n" + "██ 模型".encode()[:-1] + b"\n")
    assert texts(reading)[0] == "chargé ██"
    assert texts(reading)[-1] == "██ 模\ufffd"


def test_a_burst_of_garbage_does_not_make_a_log_binary():
    garbage = random.Random(1).randbytes(3000).replace(b"\n", b"")
    assert numbered(read(steps(10).encode() + garbage + b"\n" + CRASH.encode()))[-1] == (
        16,
        "RuntimeError: shapes do not match",
    )


def test_a_long_run_of_nuls_is_passed_over_with_a_note():
    reading = read(b"before\n" + bytes(3_000_000) + CRASH.encode())
    assert numbered(reading)[:2] == [(1, "before"), (2, "epoch 3 starts")]
    assert reading.notes == ["job.log holds 3,000,000 NUL bytes, where output may have been lost."]


def test_utf16_appended_to_utf8_is_still_read():
    assert texts(read(steps(200).encode() + CRASH.encode("utf-16")))[-1] == "RuntimeError: shapes do not match"


def test_utf16_ideographs_stay_what_they_are():
    text = "指定されたファイルが見つかりません。映像を映すことができません\n系统找不到指定的文件或者目录\n"
    assert texts(read(text.encode("utf-16"))) == text.split()


def test_only_a_newline_counts_as_a_line():
    reading = read("a\x0cb\u2028c\x85\n 10%|#  | 1/10\r 20%|## | 2/10\nlast\n")
    assert numbered(reading)[-1] == (3, "last")
    assert read("".join(f"step {step} of 90\r" for step in range(90))).sources[0].line_count == 1
