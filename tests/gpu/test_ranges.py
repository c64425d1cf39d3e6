"""--ranges and --bins: counts against the host's, reports at exact totals, and the example."""

import json
import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from harness import REPOSITORY, SIMULATOR

PROGRAMS = Path(__file__).parent / "programs"
EXAMPLES = REPOSITORY / "examples"
# Exponent bits and fraction bits.
FORMATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52), "e4m3": (4, 3), "e5m2": (5, 2)}


@pytest.fixture(scope="module")
def program(gpu):
    return gpu.compile(PROGRAMS / "ranges.cu")


def classify(format, bits):
    exponent_bits, fraction_bits = FORMATS[format]
    field, fraction = divmod(bits % 2 ** (exponent_bits + fraction_bits), 2**fraction_bits)
    if field == 0:
        return "subnormals" if fraction else "zeros"
    if field == 2**exponent_bits - 1 and (format != "e4m3" or fraction == 7):
        return "nans" if fraction else "infinities"
    return field - (2 ** (exponent_bits - 1) - 1)


def histogram(entry):
    counts = Counter({each["exponent"]: each["count"] for each in entry["exponents"]})
    return counts + Counter({kind: entry[kind] for kind in ("zeros", "subnormals", "infinities", "nans")})


def entry_of(run, kernel):
    entries = [entry for entry in run.report["ranges"] if kernel in entry["kernel"]]
    assert len(entries) == 1, (run, run.report["ranges"])
    return entries[0]


def assert_hits(run, kernel, hits, launches):
    entry = entry_of(run, kernel)
    assert (histogram(entry), entry["launches"]) == ({0: hits, 14: hits}, launches), run
    assert entry["complete"] and "exponent counts lack" not in run.stderr, run


@pytest.mark.simulated
def test_histogram_equals_the_hosts(gpu, program):
    run = gpu.undisturbed([program, "known"], "--ranges")
    expected, counted = defaultdict(Counter), defaultdict(Counter)
    for format, *words in map(str.split, run.stdout.splitlines()):
        expected[format].update(classify(format, int(word, 16)) for word in words)
    for entry in run.report["ranges"]:
        counted[entry["format"]] += histogram(entry)
    for format in FORMATS:
        missing, extra = expected[format] - counted[format], counted[format] - expected[format]
        assert expected[format]["nans"] and expected[format]["subnormals"] and expected[format]["zeros"]
        assert not missing and not extra, (format, missing, extra, run.stderr[-2000:])


@pytest.mark.simulated
def test_bin_doubles_and_starts_over_while_the_program_runs(gpu, program, tmp_path):
    bins = tmp_path / "bins.json"
    bins.write_bytes(b'\xef\xbb\xbf{"count": 256,\r\n "doublings": 7,\r\n "FP32": [[13, 15]], "f16": [[13, 15]]}')
    run = gpu.run([program, "bins"], "--bins", bins)
    assert run.status == 0, run
    expected = [(256, 256, 2, 1)] + [(256 << n, 256 << n, 3, 1) for n in range(1, 7)]
    expected += [(32768, 32768, 4, 2), (33024, 256, 4, 2), (33280, 512, 4, 2)]
    live, _ = run.stderr.split("the program ends")
    lines = re.findall(r"bin f32 \[13, 15\] reached (\d+) \(threshold (\d+)\) in launch (\d+), hit<(\d)>", live)
    assert [tuple(map(int, line)) for line in lines] == expected, run
    f32, f16 = run.report["bins"]
    assert [(r["total"], r["threshold"], r["launch"]) for r in f32["reports"]] == [each[:3] for each in expected]
    assert [(k["hits"], k["report_count"]) for k in f32["kernels"]] == [(20000, 7), (13300, 3)]
    assert (f16["hits"], f16["reports"]) == (0, [])


@pytest.mark.simulated
def test_bad_bin_file_stops_the_run_before_the_program_starts(gpu, tmp_path):
    bins = tmp_path / "bins.json"
    bins.write_text('{"count": 1,\n "f32": [[9, 3]]}')
    run = gpu.run(["echo", "started"], "--bins", bins)
    assert run.status != 0 and run.stdout == "", run
    assert f"{bins}: f32[0]: the f32 range [9, 3] is reversed" in run.stderr


@pytest.mark.simulated
def test_misspelt_format_does_not_pass_for_empty_bins(gpu, program, tmp_path):
    bins = tmp_path / "bins.json"
    bins.write_text('{"count": 1, "f23": [[13, 15]]}')
    run = gpu.run([program, "climb", 1], "--bins", bins)
    assert "the bin file has no bins" in run.stderr, run


@pytest.mark.simulated
def test_counts_survive_streams_and_a_reset(gpu, program):
    run = gpu.run([program, "streams_and_reset"], "--ranges")
    assert_hits(run, "hit<1>", 2000, launches=20)
    assert_hits(run, "hit<2>", 70, launches=2)


@pytest.mark.simulated
def test_counts_say_what_they_lack(gpu, program):
    bins = EXAMPLES / "reaction_diffusion_bins.json"
    run = gpu.run([program, "killed"], "--bins", bins)
    for entry in (entry_of(run, "hit<1>"), run.report["bins"][0]):
        assert (entry["complete"], entry["without"]) == (False, ["the last launches"]), run

    run = gpu.run([program, "bins"], "--bins", bins, "--launches", "1:2")
    assert entry_of(run, "hit<1>")["without"] == ["1 unchecked launch"], run
    assert "exponent ranges of 1 kernel, without 2 unchecked launches" in run.stderr
    assert "bins, without 2 unchecked launches" in run.stderr


@pytest.mark.simulated
def test_graph_replays_count_and_the_graph_is_unchanged(gpu, program):
    run = gpu.run([program, "graph"], "--ranges", "--fast")
    assert run.stdout == "3 nodes\n", run
    assert_hits(run, "hit<1>", 1400, launches=14)
    assert_hits(run, "hit<2>", 70, launches=7)


@pytest.mark.simulated
def test_trend_and_records_stay_small(gpu, program, tmp_path):
    launches = 80 if SIMULATOR else 32_000
    run = gpu.run([program, "climb", launches], "--ranges", "--out", tmp_path / "records")
    entry = entry_of(run, "hit<1>")
    assert histogram(entry) == Counter(dict.fromkeys(range(16), launches // 16)) + Counter(
        dict.fromkeys(range(14, 30), launches // 16)
    )
    trend = entry["trend"]
    assert 32 < len(trend) <= 64 and (trend[0]["first_launch"], trend[-1]["last_launch"]) == (1, launches), trend
    assert [point["max_exponent"] for point in trend] == [14 + 16 * (p["last_launch"] - 1) // launches for p in trend]
    assert sum(file.stat().st_size for file in (tmp_path / "records").iterdir()) < 100_000


@pytest.mark.simulated
def test_counts_are_exact_when_every_warp_meets_at_one_cell(gpu, program):
    blocks, rounds = (2, 5) if SIMULATOR else (8192, 4099)  # Over 2^32 in each cell.
    run = gpu.run([program, "flood", blocks, rounds], "--ranges")
    each = blocks * 128 * rounds
    assert histogram(entry_of(run, "repeat")) == {1: 2 * each, 0: each, "zeros": each}, run


@pytest.mark.parametrize(
    ("threads", "rounds", "in_cluster"),
    [pytest.param(45, 9, 0, marks=pytest.mark.simulated), (45, 9, 1), (1024, 4_500_000, 0)],  # The last passes 2^32.
)
def test_loops_count_beside_the_programs_shared_memory(gpu, program, threads, rounds, in_cluster):
    run = gpu.run([program, "crowd", threads, rounds, in_cluster], "--ranges")
    each = 2 * threads * (rounds + 1)
    entry = entry_of(run, "grind")
    assert (run.stdout, histogram(entry), entry["complete"]) == ("whole\n", {0: 3 * each, 1: each}, True), run


def test_counting_leaves_room_for_as_many_blocks(gpu, program):
    run = gpu.undisturbed([program, "fill_device", 9], "--ranges")
    entry, each = entry_of(run, "grind"), 9 * int(run.stdout)
    assert (histogram(entry), entry["complete"]) == ({0: 3 * each, 1: each}, True), run


@pytest.mark.simulated
def test_example_overflows_in_fp16_long_before_the_others(gpu):
    example = gpu.compile(EXAMPLES / "reaction_diffusion.cu")
    steps = 55 if SIMULATOR else 100
    run = gpu.undisturbed([example, steps], "--bins", EXAMPLES / "reaction_diffusion_bins.json")
    others = f"BF16: still finite after step {steps}\nFP32: still finite after step {steps}\n"
    overflow = re.fullmatch(rf"FP16: overflowed in step (\d+)\n{others}", run.stdout)
    assert overflow, run
    half, bfloat, single = run.report["ranges"]
    assert [entry["format"] for entry in (half, bfloat, single)] == ["f16", "bf16", "f32"]
    assert (half["headroom"], half["first_non_finite_launch"]) == (0, int(overflow[1])), json.dumps(half)
    assert bfloat["headroom"] > 80 and single["headroom"] > 80
    assert single["narrowed"]["f16"]["overflow"] > 0.05 and single["narrowed"]["bf16"]["overflow"] == 0
    assert [bool(each["reports"]) for each in run.report["bins"]] == [True, False, False]
    assert [finding["format"] for finding in run.errors][:1] == ["f16"], run


def test_library_kernels_keep_their_results(gpu):
    run = gpu.undisturbed([PROGRAMS / "ranges_torch.py"], "--ranges")
    ranges = run.report["ranges"]
    assert {"f16", "bf16", "f32"} <= {entry["format"] for entry in ranges}, run
    assert entry_of(run, "softmax_warp")["launches"] == 3
    # Four values for each multiply-add of the F32 product.
    assert max(entry["values"] for entry in ranges if "gemm" in entry["kernel"]) >= 4 * 256**3, run
