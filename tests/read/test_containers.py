import bz2
import gzip
import lzma
import pickle
import random
import struct
import tarfile
import zipfile

import pytest
from support.reading import CRASH, Pipe, numbered, read, tarred, texts, zipped, zstd

from tracesift.errors import InputError, LimitError, TracesiftError
from tracesift.model.limits import Limits

COMPRESSORS = {
    "gzip": gzip.compress,
    "bz2": lambda data: bz2.compress(data, 1),
    "xz": lambda data: lzma.compress(data, preset=0),
    "zstd": zstd.compress,
}
PACKERS = {
    **COMPRESSORS,
    "tar": lambda data: tarred({"a.log": data}),
    "gnu tar, long name": lambda data: tarred({"deep/" * 40 + "a.log": data}, tarfile.GNU_FORMAT),
    "zip": lambda data: zipped({"a.log": data}),
    "stored zip": lambda data: zipped({"a.log": data}, zipfile.ZIP_STORED),
    "bz2 zip": lambda data: zipped({"a.log": data}, zipfile.ZIP_BZIP2),
    "lzma zip": lambda data: zipped({"a.log": data}, zipfile.ZIP_LZMA),
    "zip64": lambda data: zipped({"a.log": data}, zip64=True),
    "streamed zip": lambda data: zipped({"a.log": data}, streamed=True),
    "streamed stored zip64": lambda data: zipped({"a.log": data}, zipfile.ZIP_STORED, streamed=True, zip64=True),
    "tar.gz": lambda data: gzip.compress(tarred({"a.log": data})),
    "gz in zip in tar.zst": lambda data: zstd.compress(tarred({"b.zip": zipped({"a.gz": gzip.compress(data)})})),
}
NOISE = random.Random(0).randbytes(5000)
BITMAP = b"BM" + struct.pack("<I4xIIiiHH24x", 54 + 768, 54, 40, 16, 16, 1, 24) + b"\x03" + b"\xf0" * 767
LONG = (CRASH + "".join(f"sample {random.Random(i).getrandbits(128):x}\n" for i in range(9000))).encode()


@pytest.mark.parametrize("wrap", [bytes, Pipe])
@pytest.mark.parametrize("kind", PACKERS)
def test_every_container_gives_the_plain_lines(kind, wrap):
    reading = read(wrap(PACKERS[kind](CRASH.encode())), "no-extension")
    assert numbered(reading) == numbered(read(CRASH))
    assert reading.notes == []
    assert [(source.line_count, source.size) for source in reading.sources] == [(5, len(CRASH))]


@pytest.mark.parametrize("kind", PACKERS)
def test_a_long_member_arrives_whole(kind):
    reading = read(PACKERS[kind](LONG + b"the end\n" * 200_000))
    assert (reading.sources[0].line_count, reading.notes) == (209_005, [])


@pytest.mark.parametrize("kind", COMPRESSORS)
def test_joined_compressed_files_are_one_log(kind):
    pack = COMPRESSORS[kind]
    reading = read(pack(b"one\n") + pack(b"two\n") + bytes(512))
    assert (texts(reading), reading.notes) == (["one", "two"], [])


@pytest.mark.parametrize("kind", [kind for kind in PACKERS if kind != "bz2 zip"])  # one bzip2 block, all or nothing
def test_a_cut_off_archive_gives_its_start_and_a_note(kind):
    packed = PACKERS[kind](LONG)
    reading = read(packed[: len(packed) * 9 // 10], "night.bin")
    assert "RuntimeError: shapes do not match" in texts(reading)
    assert any(note.startswith("night.bin") and "cut off" in note for note in reading.notes)


def test_a_small_gzip_with_a_bad_checksum_still_gives_its_text():
    packed = bytearray(gzip.compress(CRASH.encode()))
    packed[-6] ^= 0xFF
    reading = read(bytes(packed), "a.gz")
    assert texts(reading) == texts(read(CRASH))
    assert "a.gz is corrupt" in reading.notes[0]


def test_a_corrupt_zip_member_does_not_cost_the_next():
    packed = bytearray(zipped({"a.log": LONG, "b.log": b"intact\n"}))
    packed[20_000:20_050] = bytes(50)
    reading = read(bytes(packed), "job.zip")
    assert texts(reading)[-1] == "intact"
    assert any(note.startswith("job.zip/a.log is") for note in reading.notes)


def test_a_bad_tar_header_is_not_taken_for_the_end():
    packed = bytearray(tarred({"a.log": b"first\n", "b.log": b"second\n"}))
    packed[1024:1200] = NOISE[:176]
    reading = read(bytes(packed), "job.tar")
    assert texts(reading) == ["first"]
    assert "job.tar is corrupt" in reading.notes[0]


@pytest.mark.parametrize("kind", PACKERS)
def test_damage_anywhere_never_escapes_as_another_error(kind):
    rng, packed = random.Random(kind), PACKERS[kind](CRASH.encode() * 20)
    for _ in range(60):
        damaged = bytearray(packed[: rng.choice([len(packed), rng.randrange(1, len(packed))])])
        damaged[rng.randrange(min(len(damaged), 600))] = rng.randrange(256)
        try:
            reading = read(bytes(damaged))
        except TracesiftError as error:
            assert "job.log" in str(error)
        else:
            assert reading.sources or reading.notes


@pytest.mark.parametrize("pack", [zipped, tarred, lambda members: zipped(members, streamed=True)])
def test_members_come_in_job_order_with_their_ranks(pack):
    reading = read(pack({"rank10.log": b"ten\n", "model.pt": NOISE, "empty": b"", "rank2.log": b"two\n"}), "job")
    assert [(line.source, line.writer.rank, line.position) for line in reading.lines] == [
        ("job/rank2.log", 2, 0),
        ("job/rank10.log", 10, 1),
    ]
    assert reading.notes == ["job/model.pt was skipped: it is binary data."]


def test_an_encrypted_member_is_skipped_with_a_note():
    packed = bytearray(zipped({"a.log": b"locked\n", "b.log": b"open\n"}))
    packed[6] |= 1
    reading = read(bytes(packed))
    assert texts(reading) == ["open"]
    assert "encrypted" in reading.notes[0]


@pytest.mark.parametrize(
    ("data", "what"),
    [
        (zipped({"archive/data.pkl": b"\x80\x02}"}), "PyTorch checkpoint"),
        (
            zipped({"epoch_7/data.pkl": b"\x80\x02}", "epoch_7/version": b"3\n"}, zipfile.ZIP_STORED),
            "PyTorch checkpoint",
        ),
        (zipped({"weights.npy": b"\x93NUMPY"}), "NumPy"),
        (pickle.dumps({"epoch": 3}), "pickle"),
        (gzip.compress(pickle.dumps({"epoch": 3})), "pickle"),
        ((20).to_bytes(8, "little") + b'{"w":{"dtype":"F32"}}', "safetensors"),
        (b"\x93NUMPY\x01\x00", "NumPy"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (b"GGUF\x03\x00\x00\x00", "GGUF"),
        (b"\x89PNG\r\n\x1a\n", "PNG image"),
        (b"\xff\xd8\xff\xe0", "JPEG image"),
        (b"7z\xbc\xaf\x27\x1c\x00\x04", "unpacked first"),
        (b"P6\n2 1\n255\nAAAAAA", "picture"),
        (b'<svg width="9"><text>Killed</text></svg>', "picture"),
        (BITMAP, "BMP image"),
        (b"%PDF-1.7\n", "PDF"),
        (NOISE, "binary data"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_log_is_refused_by_name(data, what):
    with pytest.raises(InputError, match=f"mistake is .*{what}.*not a log"):
        read(data, "mistake")
    assert what in read(tarred({"mistake": data})).notes[0]


def test_a_zstd_window_past_the_limit_is_named():
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    packed = packer.compress(CRASH.encode()) + packer.flush()
    with pytest.raises(LimitError, match=r"a\.zst needs a zstd window past the limit of 1 GB.*--long=31"):
        read(packed, "a.zst")
    reading = read(tarred({"a.zst": packed, "b.log": b"fine\n"}))
    assert texts(reading) == ["fine"]
    assert "limit of 1 GB" in reading.notes[0]


def test_nesting_is_limited():
    data = CRASH.encode()
    for _ in range(Limits().nesting):
        data = gzip.compress(data)
    assert len(read(data).lines) == 5
    with pytest.raises(LimitError, match="8 layers"):
        read(gzip.compress(data))


@pytest.mark.parametrize("kind", ["gzip", "bz2", "zstd", "zip", "tar.gz"])
def test_a_bomb_is_refused(kind):
    with pytest.raises(LimitError, match="500 times"):
        read(PACKERS[kind](bytes(8 << 20)), limits=Limits(expansion_grace=1 << 20))


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: zipped({"a": data[:600], "b": data[600:]})])
def test_the_total_cap_counts_unpacked_bytes(pack):
    assert read(pack(b"line\n" * 200), limits=Limits(unpacked_bytes=1000)).lines
    with pytest.raises(LimitError, match="1,000 bytes"):
        read(pack(b"line\n" * 201), limits=Limits(unpacked_bytes=1000))


def test_members_are_limited():
    with pytest.raises(LimitError, match="more than 10 files"):
        read(zipped({f"{index}.log": b"" for index in range(11)}), limits=Limits(files=10))
