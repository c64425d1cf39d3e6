"""`nanscope trace`: masks, addresses and counts are those that the host works out, and results do not change."""

import json
import lzma
import re
import sys
from collections import Counter, namedtuple
from pathlib import Path

import pytest
from harness import SIMULATOR, gpu_architecture, line_of

FOLDER = Path(__file__).parent / "trace"
KERNELS = FOLDER / "kernels.cuh"
ACCEL_SIM = ("--format", "accel-sim")
MARK = (0x5EEDF00D).to_bytes(4, "little")
PRINT_PEAK = (
    "import resource, subprocess, sys; status = subprocess.call(sys.argv[1:]);"
    "print('told peak', 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr);"
    "sys.exit(status)"
)

Step = namedtuple("Step", "warp line offset mask opcode width addresses")


class Trace:
    """One run of `nanscope trace`."""

    def __init__(self, gpu, folder, command, *options, env=None, through=(), status=0):
        self.gpu = gpu
        self.folder = folder / "out"
        report = folder / "report.json"
        words = [*through, gpu.nanscope, "trace", "--out", self.folder, "--json", report, *options, "--", *command]
        self.run = gpu.plain(words, env=env)
        assert self.run.status == status, self.run
        self.told = {name: int(value) for name, value in re.findall(r"^told (\w+) (\d+)$", self.run.stderr, re.M)}
        self.report = json.loads(report.read_text())
        self.launches = self.report["trace"]["launches"]

    def assert_whole(self, *numbers):
        assert [(launch["launch"], launch["complete"]) for launch in self.launches] == [(n, True) for n in numbers], (
            self.run
        )
        assert "warning" not in self.run.stderr, self.run

    def assert_undisturbed(self, command):
        plain = self.gpu.plain(command)
        assert plain.status == 0, plain
        assert self.run.stdout == plain.stdout, self.run

    def text(self, name):
        return (self.folder / name).read_text()

    def read(self, name, every_step=True):
        return Reading(self.gpu, self.folder / name, every_step)


class Reading:
    """What trace/reader.cpp made of a .traceg file."""

    def __init__(self, gpu, path, every_step):
        reader = gpu.compile(FOLDER / "reader.cpp", "-O1")
        run = gpu.plain([reader, path, *(["all"] if every_step else [])])
        assert run.status == 0, run
        self.header, self.counts, self.steps = {}, Counter(), []
        for kind, _, rest in (line.partition(" ") for line in run.stdout.splitlines()):
            words = rest.split()
            if kind == "header":
                self.header.update([rest.split(" = ")])
            elif kind == "count":
                self.counts[words[0]] = int(words[1])
            elif kind == "digest":
                self.digest = int(rest)
            else:
                self.steps.append(Step(*map(int, words[:4]), words[4], int(words[5]), [*map(int, words[6:])]))

    def of(self, opcode):
        return [step for step in self.steps if step.opcode.split(".")[0] == opcode]


@pytest.fixture
def program(gpu):
    return gpu.compile(FOLDER / "program.cu", "--no-compress")


@pytest.fixture
def never_executing(program, tmp_path):
    """The program, with the guard !PT on one instruction of its kernel `marked`."""
    image = bytearray(program.read_bytes())
    assert image.count(MARK) == 1
    image[image.index(MARK) - 3] |= 0xF0  # The immediate is bytes 4 to 7, and the guard is bits 12 to 15.
    patched = tmp_path / "patched"
    patched.write_bytes(image)
    patched.chmod(0o755)
    return patched


def check_gather(reading, told):
    """Eight blocks of 48 threads: a whole warp and half of one."""
    warps = [range(48 * block + first, 48 * block + min(first + 32, 48)) for block in range(8) for first in (0, 32)]
    loads = [(warp, [told["in"] + 4 * (n * n % 251 + 3) for n in ids]) for warp, ids in enumerate(warps)]
    assert [(step.warp, step.addresses) for step in reading.of("LDG")] == loads
    stores = [
        (sum(1 << lane for lane, n in enumerate(ids) if n % 3), [told["out"] + 4 * n for n in ids if n % 3])
        for ids in warps
    ]
    assert [(step.mask, step.addresses) for step in reading.of("STG")] == stores

    # Each thread reads the word of shared memory that its opposite in the block wrote.
    first_block = [step for step in reading.steps if step.warp < 2]
    written = {address for step in first_block if step.opcode == "STS" for address in step.addresses}
    assert written == {*range(min(written), min(written) + 4 * 48, 4)} | {
        *range(min(written) + 4 * 64, min(written) + 4 * (64 + 48), 4)
    }
    read = [step.addresses for step in first_block if step.opcode == "LDS" and len(set(step.addresses)) > 1]
    assert sum(read, []) == [min(written) + 4 * (47 - n) for n in range(48) if n % 3]
    # All read dynamic[0], whose address is a uniform register and an offset.
    shared_by_all = [set(step.addresses) for step in first_block if step.opcode == "LDS" and step.addresses not in read]
    assert shared_by_all == [{min(written) + 4 * 64}] * 2


@pytest.mark.simulated
def test_accel_sim_form(gpu, never_executing, tmp_path):
    trace = Trace(gpu, tmp_path, [never_executing], *ACCEL_SIM)
    trace.assert_whole(1, 2, 3, 4, 5)
    trace.assert_undisturbed([never_executing])
    told = trace.told
    readings = [trace.read(f"kernel-{number}.traceg") for number in range(1, 6)]
    first_column, gather, diverge, marked, _ = readings

    assert [(step.warp, step.mask, step.width, step.addresses) for step in first_column.of("STG")] == [
        (warp, 0x00010001, 4, [told["column"] + 8 * warp, told["column"] + 8 * warp + 4]) for warp in range(8)
    ]
    assert re.search(r"^[0-9a-f]{4} 00010001 0 STG\.E 2 R\d+ R\d+ 4 2 0x\w+ 4 $", trace.text("kernel-1.traceg"), re.M)
    check_gather(gather, told)
    assert [step.opcode for step in marked.steps if step.mask == 0] == ["LOP3.LUT"]
    assert re.search(r"^[0-9a-f]{4} 00000000 1 R\d+ LOP3\.LUT 2 R\d+ R255 0 $", trace.text("kernel-4.traceg"), re.M)
    assert [step.mask for step in diverge.of("SHFL")] == [0xFFFFFFFF, 0x02020202] * 2

    assert (
        gather.header.items()
        >= {
            "kernel name": "gather",
            "kernel id": "2",
            "grid dim": "(2,2,2)",
            "block dim": "(8,3,2)",
            "shmem": str(4 * (64 + 48)),
            "binary version": str(gpu_architecture()),
            "cuda stream id": "0",
            "shmem base_addr": f"{told['shared_window']:#018x}",
            "local mem base_addr": f"{told['local_window']:#018x}",
            "accelsim tracer version": "3",
        }.items()
    ), (gather.header, told)
    assert diverge.header["cuda stream id"] == "1"

    def copy(name, size):
        return f"MemcpyHtoD,{told[name]:#018x},{size}"

    assert trace.text("kernelslist.g").splitlines()[:7] == [
        *(copy("column", 64), "kernel-1.traceg"),
        *(copy("in", 1024), copy("out", 1536), "kernel-2.traceg"),
        *(copy("values", 256), "kernel-3.traceg"),
    ]
    rows = trace.text("stats.csv").splitlines()
    assert rows[0].startswith("kernel id, kernel mangled name, grid_dimX,")
    assert rows[2] == f"2, gather, 2, 2, 2, 8, 8, 3, 2, 48, {len(gather.steps)}, {len(gather.steps)}"
    assert [launch["warp_instructions"] for launch in trace.launches] == [len(reading.steps) for reading in readings]
    assert len([*trace.folder.iterdir()]) == 7


@pytest.mark.simulated
def test_text_form_says_why_a_mask_is_empty(gpu, never_executing, tmp_path):
    trace = Trace(gpu, tmp_path, [never_executing], "--skip-kernels", "gather")
    trace.assert_whole(1, 3, 4, 5)

    text = trace.text("kernel-1.txt")
    line = line_of(KERNELS, "// first column")
    stores = re.findall(rf"^\w{{4}} 00010001 00010001 STG\.E .* ; kernels\.cuh:{line} ; at (\w+) stride 4$", text, re.M)
    assert stores == [hex(trace.told["column"] + 8 * warp) for warp in range(8)], text
    assert len(re.findall(r"^\w{4} ffffffff fffefffe @P\d EXIT ", text, re.M)) == 8, text

    text = trace.text("kernel-4.txt")
    assert re.search(r"^\w{4} ffffffff 00000000 @!PT LOP3\.LUT .* ; never executes: guard is !PT$", text, re.M), text

    text = trace.text("kernel-3.txt")
    empty = re.findall(r"^\w{4} (\w{8}) 00000000 (.*)$", text, re.M)
    assert empty, text
    for active, rest in empty:
        assert int(active, 16) != 0
        assert re.fullmatch(r"@(!?U?P\d) .* ; guard \1 false in all active lanes", rest), rest


@pytest.mark.simulated
def test_counts(gpu, program, tmp_path):
    trace = Trace(gpu, tmp_path, [program, "stream", 2, 5], "--counts")
    trace.assert_whole(1)
    [kernel] = trace.report["trace"]["counts"]
    loads = [row for row in kernel["opcodes"] if row["opcode"].startswith("LDG")]
    assert [(row["warp_instructions"], row["executing_lanes"]) for row in loads] == [(16 * 5, 512 * 5)], kernel
    assert kernel["lines"][0]["line"] == line_of(KERNELS, "// stream"), kernel
    for rows in (kernel["opcodes"], kernel["lines"]):
        assert sum(row["warp_instructions"] for row in rows) == kernel["warp_instructions"]
    assert [path.name for path in trace.folder.iterdir()] == ["counts.txt"]
    assert re.search(r"^ +80 +[\d.]+% +100\.0% +100\.0% +LDG\.E", trace.text("counts.txt"), re.M), trace.run


@pytest.mark.simulated
def test_the_tracers_variables_choose_the_form(gpu, program, tmp_path):
    variables = {
        "ACTIVE_FROM_START": "0",
        "TRACE_LINEINFO": "1",
        "TOOL_COMPRESS": "0",
        "TRACE_FILE_COMPRESS": "1",
        "TOOL_TRACE_CORE": "1",
    }
    trace = Trace(gpu, tmp_path, [program], *ACCEL_SIM, env=variables)
    trace.assert_whole(2)
    assert re.findall("^kernel.*", trace.text("kernelslist.g"), re.M) == ["kernel-2.traceg.xz"]
    for name in ("kernel-2.traceg", "kernel-2.trace"):
        (trace.folder / name).write_bytes(lzma.decompress((trace.folder / f"{name}.xz").read_bytes()))

    gather = trace.read("kernel-2.traceg")
    check_gather(gather, trace.told)
    assert gather.header["accelsim tracer version"] == "5"
    assert {step.line for step in gather.of("LDG")} == {line_of(KERNELS, "// gather")}
    assert len(re.findall(r" STS 2 R\d+ R\d+ 4 0 0x0", trace.text("kernel-2.traceg"))) == 2 * 16

    raw = [line.split(" ", 6) for line in trace.text("kernel-2.trace").splitlines() if line[:1].isdigit()]
    assert [row[6] for row in raw] == re.findall(r"^\d.*", trace.text("kernel-2.traceg"), re.M)
    cores = {tuple(row[:4]): (int(row[4]), int(row[5])) for row in raw}
    assert len(cores) == 16
    if not SIMULATOR:
        assert len(set(cores.values())) > 2, cores
        assert all(slot < 64 and sm == cores[(*place[:3], "0")][0] for place, (sm, slot) in cores.items()), cores


@pytest.mark.simulated
def test_the_tracers_variables_choose_what_is_traced(gpu, program, tmp_path):
    variables = {
        "DYNAMIC_KERNEL_RANGE": "1 2-3@div.*,nothing",
        "TERMINATE_UPON_LIMIT": "1",
        "INSTR_BEGIN": "1",
        "INSTR_END": "3",
    }
    trace = Trace(gpu, tmp_path, [program], *ACCEL_SIM, env=variables)
    trace.assert_whole(1, 3)
    assert [line.split()[0] for line in trace.run.stdout.splitlines()] == ["first_column", "gather", "diverge"]
    assert [step.offset for step in trace.read("kernel-1.traceg").steps] == [0x10, 0x20] * 8


@pytest.mark.simulated
def test_ten_million_instructions_take_under_a_gigabyte(gpu, program, tmp_path):
    blocks, rounds, least = (2, 40, 5000) if SIMULATOR else (1200, 130, 10_000_000)
    through = [sys.executable, "-c", PRINT_PEAK]
    trace = Trace(gpu, tmp_path, [program, "stream", blocks, rounds], *ACCEL_SIM, through=through)
    trace.assert_whole(1)
    assert trace.run.stdout == "0 wrong\n"
    assert 0 < trace.told["peak"] < 1e9, trace.told
    assert 0 < trace.told["peak_with_parent"] < 1e9, trace.told

    reading = trace.read("kernel-1.traceg", every_step=False)
    (trace.folder / "kernel-1.traceg").unlink()
    assert sum(reading.counts.values()) == trace.launches[0]["warp_instructions"] >= least
    assert sum(count for opcode, count in reading.counts.items() if opcode.startswith("LDG")) == 8 * blocks * rounds
    assert reading.digest == trace.told["digest"]
    print(trace.told, trace.launches)


@pytest.mark.simulator_only
@pytest.mark.simulated
def test_a_crash_keeps_the_launches_before_it(gpu, program, tmp_path):
    trace = Trace(gpu, tmp_path, [program, "fail"], *ACCEL_SIM, status=-6)
    assert [launch["complete"] for launch in trace.launches] == [True, False]
    assert "the trace of launch 2 (fail) is incomplete" in trace.run.stderr
    assert re.findall("^kernel.*", trace.text("kernelslist.g"), re.M) == ["kernel-1.traceg"]
    assert len(trace.read("kernel-1.traceg").of("STG")) == 1


@pytest.mark.simulated
def test_each_process_gets_a_folder_and_each_context_a_ring(gpu, program, tmp_path):
    trace = Trace(gpu, tmp_path, ["sh", "-c", '"$0" reset & "$0" reset; wait', program])
    trace.assert_whole(1, 2, 1, 2)
    files = sorted(trace.folder.glob("*/kernel-*.txt"))
    assert files == sorted(Path(launch["file"]) for launch in trace.launches)
    assert [path.read_text().count(" 00000001 00000001 STG") for path in files] == [1] * 4


@pytest.mark.simulated
@pytest.mark.parametrize(
    ("options", "variables", "message"),
    [
        (["--counts", *ACCEL_SIM], {}, "--counts writes no traces"),
        (["--accel-sim-version", "5"], {}, "needs --format accel-sim"),
        ([*ACCEL_SIM, "--accel-sim-version", "3"], {"TRACE_LINEINFO": "1"}, "TRACE_LINEINFO needs version 5"),
        (ACCEL_SIM, {"DYNAMIC_KERNEL_RANGE": "two"}, "DYNAMIC_KERNEL_RANGE: 'two' is not a whole number"),
    ],
)
def test_a_mistake_is_named_before_the_program_runs(gpu, tmp_path, options, variables, message):
    run = gpu.plain([gpu.nanscope, "trace", "--out", tmp_path / "out", *options, "--", "echo", "ran"], env=variables)
    assert (run.status, run.stdout) == (2, ""), run
    assert message in run.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.simulator_only
@pytest.mark.simulated
def test_a_folder_that_is_used_again_says_what_is_old(gpu, program, tmp_path):
    Trace(gpu, tmp_path, [program], "--launches", "4:5").assert_whole(4, 5)
    again = Trace(gpu, tmp_path, [program], "--launches", "4", env={"DYNAMIC_KERNEL_RANGE": "5"})
    again.assert_whole(4)
    assert "also holds 1 trace file that this run did not write" in again.run.stderr
    assert "DYNAMIC_KERNEL_RANGE counts only with --format accel-sim" in again.run.stderr

    idle = Trace(gpu, tmp_path, ["true"])
    assert "traced 0 of 0 launches" in idle.run.stderr
    assert sorted(path.name for path in idle.folder.iterdir()) == ["kernel-4.txt", "kernel-5.txt", "stats.csv"]


@pytest.mark.simulated
def test_unoptimised_code_keeps_its_results(gpu, tmp_path):
    program = gpu.compile(FOLDER / "program.cu", "-G")
    trace = Trace(gpu, tmp_path, [program])
    trace.assert_whole(1, 2, 3, 4, 5)
    trace.assert_undisturbed([program])
    assert "\n# in wander(" in trace.text("kernel-3.txt")


@pytest.mark.simulated
def test_graph_replays_are_told_apart(gpu, program, tmp_path):
    trace = Trace(gpu, tmp_path, [program, "graph"], "--launches", "2:6")
    trace.assert_whole(2, 3, 4, 5, 6)
    trace.assert_undisturbed([program, "graph"])
    texts = [trace.text(f"kernel-{number}.txt") for number in range(2, 7)]
    assert [len(re.findall(r" (REDG?|ATOMG)\.", text)) for text in texts] == [8, 7, 6, 5, 4], texts[0]


def test_copies_show_both_ends(gpu, tmp_path):
    program = gpu.compile(FOLDER / "hardware.cu", "-lcublas")
    trace = Trace(gpu, tmp_path, [program])
    trace.assert_whole(1)
    trace.assert_undisturbed([program])
    if gpu_architecture() >= 80:
        text = trace.text("kernel-1.txt")
        assert re.search(rf"LDGSTS.* ; to \w+ stride -16 ; from {trace.told['in']:#x} stride 32$", text, re.M), text


def test_library_multiplies_keep_their_results(gpu, tmp_path):
    command = [gpu.compile(FOLDER / "hardware.cu", "-lcublas"), "gemm"]
    trace = Trace(gpu, tmp_path, command, *ACCEL_SIM)
    assert len(trace.launches) == trace.report["coverage"]["launches"] >= 2, trace.run
    trace.assert_whole(*range(1, len(trace.launches) + 1))
    trace.assert_undisturbed(command)
    counts = sum((trace.read(launch["file"], every_step=False).counts for launch in trace.launches), Counter())
    assert any("MMA" in opcode for opcode in counts), counts
    assert 32 * counts["FFMA"] >= 512**3, counts
