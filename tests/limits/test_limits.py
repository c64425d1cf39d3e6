"""Each reader takes what is within its limits, and refuses the rest quickly and by name. JSON: tests/tools/audit."""

import struct

import growth
import inputs
import pytest
from inputs import LZ4, ZSTD, cubin, fatbin, line_table, nanscope

MEBIBYTE = 1 << 20


@pytest.fixture
def file(tmp_path):
    def write(contents, size=None):
        with open(tmp_path / "input", "wb") as output:
            output.write(contents)
            output.truncate(size)  # What this adds takes no room.
        return tmp_path / "input"

    return write


def with_sections(count):
    image = bytearray(cubin())
    struct.pack_into("<H", image, 60, 0)  # The count is then the first section's size.
    struct.pack_into("<Q", image, struct.unpack_from("<Q", image, 40)[0] + 32, count)
    return image


WITHIN = {
    "name": lambda: cubin(name="k" * (MEBIBYTE - 1)),
    "callees": lambda: cubin(externs=4096),
    "inlining": lambda: cubin(lines=line_table(inputs.inlined_rows(1024))),
    "zstd that shrinks 10,000 times": lambda: fatbin(inputs.zstd(cubin(), 64), ZSTD, len(cubin()) + 8 * MEBIBYTE),
}

BEYOND = {
    "has 1048577 sections, and we read at most 1048576": lambda: with_sections(MEBIBYTE + 1),
    "of over 1048576 bytes": lambda: cubin(name="k" * MEBIBYTE),
    "sections overlap": lambda: cubin(100, instructions=1000, share_code=True),
    "claims to be 1073741825 bytes long": lambda: fatbin(b"data", ZSTD, 1024 * MEBIBYTE + 1),
    "an .nv.info section is 16777228 bytes long": lambda: cubin(info=b"\x01\0\0\0" * (4 * MEBIBYTE)),
    "calls over 4096 functions": lambda: cubin(externs=4097),
    "over 8388608 rows": lambda: cubin(lines=line_table(b"\x01" * (8 * MEBIBYTE + 1))),
    "paths take over 67108864 bytes": lambda: cubin(lines=line_table(b"", folder=b"d" * MEBIBYTE, files=64)),
    "inlined over 1024 deep": lambda: cubin(lines=line_table(inputs.inlined_rows(1025))),
}


@pytest.mark.parametrize("case", WITHIN)
def test_machine_code_within_a_limit_is_read(file, case):
    outcome = nanscope("inspect", file(WITHIN[case]()))

    assert outcome.status == 0, outcome.output
    assert "audit of k" in outcome.output


@pytest.mark.parametrize("message", BEYOND)
def test_machine_code_beyond_a_limit_is_refused(file, message):
    outcome = nanscope("inspect", file(BEYOND[message]()))

    assert outcome.status == 1, outcome.output
    assert message in outcome.output
    assert outcome.seconds < 10


def test_a_huge_cubin_is_refused_unread(file):
    outcome = nanscope("inspect", file(cubin(), size=1024 * MEBIBYTE + 1))

    assert "we read at most 1073741824" in outcome.output
    assert outcome.megabytes < 512


@pytest.mark.parametrize(("compression", "name"), [(ZSTD, "zstd"), (LZ4, "LZ4")])
def test_a_header_alone_claims_no_memory(file, compression, name):
    outcome = nanscope("inspect", file(fatbin(b"\xff" * 64, compression, 1024 * MEBIBYTE)))

    assert f"damaged {name} data" in outcome.output
    assert outcome.megabytes < 512


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        (struct.pack("<II", 4, 256 * MEBIBYTE + 1), "a record claims 268435457 bytes"),
        (inputs.record(4, inputs.number(1 << 40)), "a list claims 1099511627776 elements"),
    ],
)
def test_a_record_beyond_a_limit_is_refused(file, ending, message):
    outcome = nanscope("report", file(inputs.record_file() + ending))

    assert message in outcome.output
    assert outcome.megabytes < 512


@pytest.mark.parametrize(("flag", "what"), [("--bins", "bin"), ("--suppressions", "suppression")])
def test_a_huge_text_file_is_refused(file, flag, what):
    path = file(b"", size=1024 * MEBIBYTE)

    outcome = nanscope("run", flag, path, "true")

    assert outcome.status == 2
    assert f"the {what} file '{path}' is over 16777216 bytes" in outcome.output
    assert outcome.megabytes < 512


def test_a_deeply_nested_bin_file_is_refused(file):
    outcome = nanscope("run", "--bins", file(b"[" * MEBIBYTE), "true")

    assert outcome.status == 2
    assert "nested too deeply" in outcome.output


@pytest.mark.parametrize("reader", growth.READERS)
def test_time_grows_linearly(reader):
    """Ten times the size would take a hundred times as long if it grew with the square."""
    count = growth.READERS[reader][1] // 2

    (_, small), (_, large) = growth.measure(reader, count), growth.measure(reader, 10 * count)

    assert large.seconds < 25 * small.seconds + 0.05
