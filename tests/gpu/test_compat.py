"""detector.so, analyzer.so and nixnan.so, preloaded as their users do it. One process tests several things."""

import json
import re
import signal
import sys
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from harness import line_of

HERE = Path(__file__).parent / "compat"
KERNELS = HERE / "kernels.cuh"
simulated = pytest.mark.simulated


def at(marker):
    return f"{KERNELS}:{line_of(KERNELS, f'// {marker}')}"


@pytest.fixture(scope="session")
def libraries(gpu):
    return Path(gpu.nanscope).resolve().parent.parent / "lib" / "nanscope"


@pytest.fixture
def program(gpu):
    return gpu.compile(HERE / "scenarios.cu", "-ldl")


@pytest.fixture
def preload(gpu, libraries, program, tmp_path, monkeypatch):
    """Runs scenarios in an empty folder, and checks the exit status."""
    monkeypatch.chdir(tmp_path)

    def run(tool, scenarios, *, status=0, warns=False, through=(), program=program, **variables):
        env = {"LD_PRELOAD": str(libraries / f"{tool}.so"), **{name: str(value) for name, value in variables.items()}}
        done = gpu.plain([*through, program, *scenarios.split()], env=env)
        assert done.status == status, done
        assert ("nanscope:" in done.stderr) == warns, done
        return done

    return run


def finding(kernel, what, marker, width=32):
    return f"#GPU-FPX LOC-EXCEP INFO: in kernel [{kernel}], {what} found @ {at(marker)} [FP{width}]"


def findings(run):
    return [line for line in run.stdout.splitlines() if "LOC-EXCEP" in line]


def announced(text):
    return re.findall(r"(?:Running #GPU-FPX:|#nixnan: running) kernel \[(.*)\] \.\.\.\n", text)


def analyses(run):
    """Each line as (head, place, opcode, classes)."""
    shape = (
        r"#GPU-FPX-ANA (.*) @ (\S+) Instruction: (\S+) .* ; "
        r"We have (\d) registers in total\.((?: Register \d is \w+\.)+)"
    )
    found = []
    for line in run.stdout.splitlines():
        if line.startswith("#GPU-FPX-ANA"):
            match = re.fullmatch(shape, line)
            assert match, line
            classes = re.findall(r"is (\w+)", match[5])
            assert len(classes) == int(match[4]), line
            found.append((match[1], match[2], match[3], " ".join(classes)))
    return found


def errors(text):
    """Each line as (classes, operand, opcode, kernel, place, format)."""
    shape = (
        r"#nixnan: error \[(\S+)\] detected in operand (\d) of instruction (?:@\S+ )?(\w+)\S* .* ; "
        r"in function (.*?)(?: at (\S+))? of type (\w+)"
    )
    matches = [re.fullmatch(shape, line) for line in text.splitlines() if "error" in line and "Maximum" not in line]
    assert all(matches), text
    return [(match[1], int(match[2]), *match.groups()[2:]) for match in matches]


def report_rows(text):
    """(heading, label): (keys, repeats), for the rows that are not zero."""
    rows = {}
    for heading, block in re.findall(r"--- (\w+ (?:Memory  )?)Operations ---\n((?:.* repeats\)\n)+)", text):
        for label, keys, repeats in re.findall(r"#nixnan: (.*): +(\d+) \((\d+) repeats\)", block):
            if (keys, repeats) != ("0", "0"):
                rows[heading.strip(), label] = (int(keys), int(repeats))
    return rows


def steps(run):
    """What the host computed for the chain: (line, width, thread, classes of result and sources)."""
    words = [line.split()[1:] for line in run.stdout.splitlines() if line.startswith("step ")]
    assert len(words) > 1000, run
    return [(int(line), int(width), int(thread), classes) for line, width, thread, *classes in words]


@simulated
def test_detector_output_through_a_shell_and_timeout(preload, tmp_path):
    run = preload("detector", "scores copy", through=["bash", "-c", 'ls . && timeout 20 "$@"; true', "-"])
    lines = run.stdout.splitlines()
    assert re.fullmatch(r"The total number of exceptions are: [1-9]\d", lines.pop()), run
    assert lines.pop(lines.index("done, 0 interrupts") - 1) == "Running #GPU-FPX: kernel [copy] ...", run
    assert lines == [
        "#GPU-FPX: Initializing GPU context...",
        "#GPU-FPX: Instrument all kernels.",
        "Running #GPU-FPX: kernel [total_score] ...",
        finding("total_score", "DIV0", "division"),
        finding("total_score", "NaN", "division"),
        finding("total_score", "NaN", "slow path"),
        finding("total_score", "NaN", "sum"),
        "done, 0 interrupts",
        "#GPU-FPX: Finalizing GPU context...",
        "",
        "------------ GPU-FPX Report -----------",
        "",
        "--- FP64 Operations ---",
        "Total NaN found:              0",
        "Total INF found:              0",
        "Total underflow (subnormal):  0",
        "Total Division by 0:          0",
        "--- FP32 Operations ---",
        "Total NaN found:              3",
        "Total INF found:              0",
        "Total underflow (subnormal):  0",
        "Total Division by 0:          1",
        "--- Other Stats ---",
        "Kernels:      2",
    ], run
    assert run.stderr == "No enable_kernels.txt !\nNo disable_kernels.txt !\n"
    assert not list(tmp_path.iterdir())


@simulated
def test_detector_agrees_with_the_host_and_changes_no_result(gpu, program, preload):
    run = preload("detector", "chain")
    names = {"NaN": "NaN", "infinity": "INF", "-infinity": "INF", "subnormal": "very small quantity (SUB)"}
    expected = Counter((names[c[0]], line, width) for line, width, _, c in steps(run) if c[0] != "-")
    assert sorted(findings(run)) == sorted(
        f"#GPU-FPX LOC-EXCEP INFO: {'Warning: ' * ('SUB' in name)}in kernel [chain], {name} found"
        f" @ {KERNELS}:{line} [FP{width}]"
        for name, line, width in expected
    )
    assert run.stdout.endswith(f"The total number of exceptions are: {expected.total()}\n"), run
    assert re.search("checksum .*\n", gpu.plain([program, "chain"]).stdout)[0] in run.stdout


@simulated
def test_detector_has_none_of_the_known_defects(preload):
    run = preload("detector", "product boxed generic1 generic2 choose nan-fates root choose-inf", PRINT_ILL_INSTR=1)
    assert announced(run.stdout)[:3] == ["product", "boxed", "void ns::generic"], run
    lines = findings(run)
    assert lines[:3] == [finding(kernel, "INF", "product") for kernel in announced(run.stdout)[:3]], run
    assert finding("fates", "NaN", "disappears") in lines and "DIV0" not in run.stdout, run
    assert finding("root_of_double", "INF", "root of double", 64) in lines, run
    assert finding("choose_double", "INF", "chosen", 64) in lines, run
    assert not [line for line in lines if "choose_double" in line and ("NaN" in line or "FP32" in line)], run
    ill = re.findall(r"LOC-EXCEP.*\n#GPU-FPX VERBOSE:the ill instruction is: (\w+)\S* .* ;\n", run.stdout)
    assert len(ill) == len(lines) and ill[0] == "FMUL" and "FSEL" in ill, run


@simulated
@pytest.mark.parametrize("tool", ["detector", "nixnan"])
def test_instruction_range_is_half_open(preload, tool):
    def listed(run):
        return [int(n) for n in re.findall(r": +(\d+)  F(?:MUL|ADD) ", run.stdout + run.stderr)]

    def steps_found(**variables):
        run = preload(tool, "steps", **variables)
        assert not listed(run), run
        return [step for step in ("first step", "second step") if f"{at(step)} " in run.stdout + run.stderr]

    _, second = listed(preload(tool, "steps", TOOL_VERBOSE=1))
    assert steps_found(INSTR_END=second) == ["first step"]
    assert steps_found(INSTR_BEGIN=second, INSTR_END=second + 1) == ["second step"]


@simulated
def test_sampling_counts_launches_by_short_name(preload):
    # Launches 1, 4 and 7 of `product` overflow, and the others make a NaN.
    scenarios = "product nan nan generic1 product generic2 nan nan generic1 product generic2"
    run = preload("detector", scenarios, SAMPLING=3, ENABLE_FUN_DETAIL=1)
    assert announced(run.stdout) == [
        "product",
        "void ns::generic",
        "product(float*)",
        "product(float*)",
        "void ns::generic<2>(float*)",
    ], run
    assert "NaN found @" not in run.stdout and run.stdout.endswith("exceptions are: 5\n"), run


@simulated
def test_enable_list_overrides_and_is_read_as_people_save_it(preload, tmp_path):
    (tmp_path / "enable_kernels.txt").write_bytes(b"\xef\xbb\xbfboxed \r\n\r\nProduct\r\n  void ns::generic")
    (tmp_path / "disable_kernels.txt").write_text("boxed\n")
    run = preload("detector", "product boxed generic1")
    assert "#GPU-FPX: Will only instrument the kernels you specify in enable_kernels.txt\n" in run.stdout, run
    assert findings(run) == [finding(kernel, "INF", "product") for kernel in ("boxed", "void ns::generic")], run
    assert run.stderr == ""


@simulated
def test_disable_list(preload, tmp_path):
    (tmp_path / "enable_kernels.txt").write_text("\n")
    (tmp_path / "disable_kernels.txt").write_text("boxed\n")
    run = preload("analyzer", "product boxed")
    assert "#GPU-FPX: Won't instrument the kernels you specify in disable_kernels.txt\n" in run.stdout, run
    assert announced(run.stdout) == ["product"]


BEFORE = "SHARED REGISTER: Before executing the instruction"
AFTER = "SHARED REGISTER: After executing the instruction"
COMPARE = "COMPARE: Exceptional value may appear in a comparision or min/max statement"
PROPAGATION = "PROGAGATION: Exceptional values are progagated from source to destination"


@simulated
def test_analyzer_by_default(preload):
    run = preload("analyzer", "scores fates accumulate root argument")
    lines = analyses(run)
    assert lines[:2] == [
        ("APPEAR : INF appear at the destination", at("division"), "MUFU.RCP", "INF VAL"),
        ("APPEAR : NaN appear at the destination", at("division"), "FFMA", "NaN VAL INF"),
    ], run
    assert ("DISAPPEAR : Exceptional values are disappeared", at("disappears"), "MUFU.RCP", "VAL INF") in lines, run
    assert [line for line in lines if line[1] == at("squared in place")] == [
        (head, at("squared in place"), "FMUL", "INF INF INF") for head in (AFTER, BEFORE)
    ], run
    assert ("APPEAR : INF appear at the destination", at("root of double"), "MUFU.RSQ64H", "INF VAL") in lines, run
    assert lines[-1][1:3] == (at("by argument"), "DMUL") and re.fullmatch("NaN ... INF", lines[-1][3]), run
    assert not {COMPARE, PROPAGATION} & {line[0] for line in lines} and "Report" not in run.stdout, run


@simulated
@pytest.mark.parametrize(
    ("variable", "head", "marker", "opcode", "patterns"),
    [
        ("PROPAGATE", PROPAGATION, "propagates", "FMUL", ["INF INF VAL", "NaN NaN VAL"]),
        ("ENABLE_COMPARE", COMPARE, "compared", "FMNMX", ["VAL INF VAL", "VAL NaN VAL"]),
    ],
    ids=["propagate", "compare"],
)
def test_analyzer_prints_more_on_request_and_each_pattern_once(preload, variable, head, marker, opcode, patterns):
    lines = analyses(preload("analyzer", "fates nan-fates fates", **{variable: 1}))
    assert [line for line in lines if line[1] == at(marker)] == [(head, at(marker), opcode, p) for p in patterns]
    assert {COMPARE, PROPAGATION} & {line[0] for line in lines} == {head}


@simulated
def test_nixnan_output_through_python_and_a_reset(preload):
    python = [sys.executable, "-c", "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))"]
    run = preload("nixnan", "product product reset product nan", through=python, PRINT_ILL_INSTR=1)
    labels = ["NaN:           ", "Infinity:      ", "-Infinity:     ", "Subnormal:     ", "Division by 0: "]

    def block(name, rows=(("0", 0),) * 5):
        body = "".join(
            f"#nixnan: {label}         {n} ({more} repeats)\n" for label, (n, more) in zip(labels, rows, strict=True)
        )
        return f"#nixnan: --- {name} Operations ---\n{body}\n"

    head, report = run.stderr.split("#nixnan: Finalizing GPU context...\n\n")
    assert report == (
        "#nixnan: ------------ nixnan Report -----------\n\n"
        + block("FP16")
        + block("BF16")
        + block("FP32", [(1, 0), (2, 2), (0, 0), (0, 0), (0, 0)])
        + block("FP64")
        + "".join(
            f"#nixnan: --- {name} Memory  Operations ---\n#nixnan: NaN:                    0 (0 repeats)\n"
            for name in ("FP16", "BF16", "FP32", "FP64")
        )
    )
    assert head.splitlines()[:5] == [
        "#nixnan: Initializing GPU context...",
        "#nixnan: Could not open kernel_whitelist.txt!",
        "#nixnan: Could not open kernel_blacklist.txt!",
        "#nixnan: Instrumenting all kernels",
        "#nixnan: running kernel [product] ...",
    ]
    assert len(head.splitlines()) == 8 and errors(head) == [
        (classes, operand, "FMUL", "product", at("product"), "f32")
        for classes, operand in [("infinity", 0), ("infinity", 1), ("NaN", 0)]
    ], head
    assert run.stdout == "done, 0 interrupts\n"


@simulated
def test_nixnan_agrees_with_the_host(preload):
    run = preload("nixnan", "chain chain")
    order = {"NaN": "NaN", "infinity": "Infinity", "-infinity": "-Infinity", "subnormal": "Subnormal"}
    unions = defaultdict(set)
    for line, width, thread, classes in steps(run):
        for operand, name in enumerate(classes):
            unions[line, width, operand, thread // 32] |= {name} - {"-"}
    warps = Counter(
        (*key[:3], ",".join(name for name in order if name in union)) for key, union in unions.items() if union
    )
    # The compiler may swap the sources.
    assert sorted((e[4], e[5], e[1] > 0, e[0]) for e in errors(run.stderr)) == sorted(
        (f"{KERNELS}:{line}", f"f{width}", operand > 0, names) for line, width, operand, names in warps
    )
    rows = defaultdict(lambda: (0, 0))
    for (_, width, _, names), count in warps.items():
        for name in names.split(","):
            keys, repeats = rows[f"FP{width}", order[name]]
            rows[f"FP{width}", order[name]] = (keys + 1, repeats + 2 * count - 1)
    assert report_rows(run.stderr) == rows


@simulated
def test_nixnan_formats_stores_and_log_file(preload, tmp_path):
    (tmp_path / "log").write_text("stale\n" * 10_000)
    (tmp_path / "kernel_blacklist.txt").write_text("boxed\r\n")
    scenarios = "scores halves tensor caller root argument nan copy boxed"
    run = preload("nixnan", scenarios, LOGFILE="log", INSTR_MEM=1, LINE_INFO=0)
    log = (tmp_path / "log").read_text()
    assert run.stderr == "" and all(line.startswith("#nixnan: ") for line in log.splitlines() if line), (run, log)
    assert "#nixnan: Not instrumenting kernels specified in kernel_blacklist.txt\n" in log
    assert re.search(r"#nixnan: warning: NaN immediate found in operand 1 of MUFU.RSQ R\d+, -QNAN ;\n", log), log
    found = defaultdict(list)
    for classes, operand, opcode, kernel, place, form in errors(log):
        assert place is None
        found[kernel].append((classes, operand, opcode, form))
    assert found["total_score"][:2] == [("div0", 1, "MUFU", "f32"), ("infinity", 0, "MUFU", "f32")], log
    assert [(e[0], e[1], e[3]) for e in found["halves"]] == [
        ("infinity,-infinity", 0, "f16"),
        ("subnormal", 1, "bf16"),
    ], log
    assert found["tensor_core"] == [("infinity", 1, "HMMA", "f16"), ("infinity", 0, "HMMA", "f32")], log
    assert [e[2] for e in found["caller"]] == ["FMUL", "FADD", "FADD"], log
    assert found["root_of_double"] == [("div0", 1, "MUFU", "f64"), ("infinity", 0, "MUFU", "f64")], log
    assert found["scale_by_argument"][-1] == ("NaN", 1, "STG", "f64"), log
    assert found["product"][-1] == ("NaN", 1, "STG", "f32") and not found["copy"] and "boxed" not in log, log
    rows = report_rows(log)
    assert rows["FP32", "Division by 0"] == (1, 2) and rows["FP32 Memory", "NaN"] == rows["FP64 Memory", "NaN"] == (
        1,
        0,
    )


@simulated
def test_nixnan_sampling_and_whitelist(preload, tmp_path):
    (tmp_path / "kernel_whitelist.txt").write_text("product")
    run = preload("nixnan", "product nan boxed product nan product", SAMPLING=2, ENABLE_FUN_DETAIL=1, LOGFILE="no/log")
    assert run.stderr.startswith("#nixnan: failed to open log file 'no/log'\n"), run
    assert "#nixnan: Only instrumenting kernels specified in kernel_whitelist.txt\n" in run.stderr
    assert announced(run.stderr) == ["product", "product(float*)", "product(float*)"], run
    assert report_rows(run.stderr) == {("FP32", "Infinity"): (1, 2)}, run


@simulated
def test_a_list_that_names_no_kernel_does_not_look_clean(preload, tmp_path):
    (tmp_path / "kernel_whitelist.txt").write_text("product(float*)\n")
    run = preload("nixnan", "product", warns=True)
    assert "nothing was checked: no kernel that ran has its short name in kernel_whitelist.txt" in run.stderr


@simulated
def test_many_blocks_are_counted_exactly_and_gaps_are_named(preload):
    run = preload("detector", "flood pointer", warns=True)
    assert len(findings(run)) == 1 and run.stdout.endswith("exceptions are: 1000\n"), run
    assert re.search(r"nanscope: warning: 1 launch of through_pointer\(.* went unchecked.*callee", run.stderr), run


@simulated
def test_max_errors_interrupts_once(preload):
    last_words = "#nixnan: Maximum number of errors (3) reached. Sending SIGINT to the program.\n"
    killed = preload("nixnan", "scores product", MAX_ERRORS=3, status=-signal.SIGINT)
    assert len(errors(killed.stderr)) == 3 and killed.stderr.endswith(last_words) and not killed.stdout, killed
    caught = preload("nixnan", "catch scores product", MAX_ERRORS=3)
    assert len(errors(caught.stderr)) == 3 and caught.stderr.count(last_words) == 1, caught
    assert caught.stdout == "done, 1 interrupts\n"


@simulated
def test_log_kernels_lists_launches_and_nothing_else(preload, tmp_path):
    run = preload("nixnan", "product generic1 product", LOG_KERNELS="kernels", LOGFILE="log", HISTOGRAM=1)
    signatures = ["product(float*)", "void ns::generic<1>(float*)", "product(float*)"]
    assert (tmp_path / "kernels").read_text() == "".join(f"#nixnan: kernel [{name}] ...\n" for name in signatures)
    assert run.stderr == "" and not (tmp_path / "log").exists()


@simulated
def test_histogram_at_exit_and_from_the_program(preload):
    run = preload("nixnan", "histogram healthy histogram product argument", HISTOGRAM=1)
    assert run.stdout.splitlines()[:2] == ["histogram", "histogram 2/128=64 2/130=32"], run  # 3 * 3 = 9, in 32 threads.
    assert run.stderr.endswith(
        "repeats)\n#nixnan: --- FP exponent ranges --- \n"
        "#nixnan: Exponent range for f32: [1, inf]\n#nixnan: Exponent range for f64: [zero, inf]\n"
    ), run


@simulated
def test_bins_report_at_their_thresholds(preload, tmp_path):
    (tmp_path / "bins.json").write_text(json.dumps({"count": 16, "doublings": 1, "f32": [[3, 3], [128, 128]]}))
    # 96 nines, which reach 16, 32; 48, 64; 80, 96.
    run = preload("nixnan", "healthy healthy healthy", BIN_SPEC_FILE="bins.json")
    assert [line for line in run.stderr.splitlines() if "threshold" in line] == [
        f"#nixnan: f32 bin has reached threshold: kernel=product range=[3,3] count={count}" for count in [16, 32] * 3
    ], run
    assert run.stderr.endswith("#nixnan: Exponent range for f32: [1, 3]\n"), run


@simulated
def test_the_instruction_range_limits_the_histogram(preload):
    run = preload("nixnan", "product", HISTOGRAM=1, INSTR_END=1)
    assert run.stderr.endswith("#nixnan: --- FP exponent ranges --- \n"), run


@simulated
def test_a_missing_bin_file_gets_a_template(preload, tmp_path):
    run = preload("nixnan", "product", BIN_SPEC_FILE="bins.json")
    created, request = run.stderr.splitlines()
    assert created == "#nixnan: Created template bin specification file at bins.json" and request.startswith("Please")
    assert run.stdout == ""
    formats = {name: [] for name in ("f16", "bf16", "f32", "f64")}
    assert json.loads((tmp_path / "bins.json").read_text()) == {"count": 128, "doublings": 2, **formats}


@simulated
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"count": 1,', "Error parsing bin specification file bins.json: bins.json:1:"),
        ('{"count": 1, "f32": [[1]]}', "Invalid bin specification format: [1]\n"),
        ('{"count": 1, "f16": [[5, 2]]}', "Invalid exponent range [5,2] for format f16\n"),
        ('{"count": 1, "f32": [[247, 254]]}', "Invalid exponent range [247,254] for format f32\n"),
        ('{"count": -4}', "Invalid count threshold of -4 in bin specification file bins.json\n"),
        ('{"count": 256, "doublings": 55}', "The count threshold would overflow"),
    ],
)
def test_a_bad_bin_file_stops_the_program(preload, tmp_path, text, message):
    (tmp_path / "bins.json").write_text(text)
    run = preload("nixnan", "product", BIN_SPEC_FILE="bins.json", LOGFILE="log", status=1)
    assert f"#nixnan: {message}" in run.stderr and "bins.json:" in run.stderr, run
    assert run.stderr.endswith("#nixnan: Exiting now.\n") and run.stdout == ""
    assert (tmp_path / "log").read_text() == run.stderr


@simulated
def test_a_bin_file_in_a_pipe_stops_the_program(preload):
    run = preload("nixnan", "product", BIN_SPEC_FILE="/dev/stdin", status=1)
    assert "must be a regular file" in run.stderr and run.stdout == "", run


@simulated
@pytest.mark.parametrize(("tool", "variable", "value"), [("nixnan", "MAX_ERRORS", "-1"), ("detector", "SAMPLING", "x")])
def test_a_bad_variable_stops_the_program(gpu, libraries, program, tool, variable, value):
    run = gpu.plain([program, "product"], env={"LD_PRELOAD": str(libraries / f"{tool}.so"), variable: value})
    assert run.status == 1 and run.stdout == "" and re.search(f"{variable} must be .*, not '{value}'", run.stderr), run


@simulated
@pytest.mark.parametrize("tool", ["detector", "analyzer", "nixnan"])
def test_nothing_happens_without_cuda(preload, tmp_path, tool):
    bad = {"LOGFILE": "log", "BIN_SPEC_FILE": "bins.json", "SAMPLING": "x"}
    run = preload(tool, "", program="cat /proc/self/maps; exit 5", through=["bash", "-c"], status=5, **bad)
    assert f"{tool}.so" in run.stdout and "inject" not in run.stdout and "libstdc++" not in run.stdout, run
    assert run.stderr == "" and not list(tmp_path.iterdir())


@simulated
def test_a_warning_only_if_cuda_started_without_us(gpu, libraries):
    def stderr_of(statements):
        script = f"import ctypes, os; cuda = ctypes.CDLL('libcuda.so.1'); {statements}"
        run = gpu.plain([sys.executable, "-c", script], env={"LD_PRELOAD": str(libraries / "detector.so")})
        assert run.status == 0 and run.stdout == "", run
        return run.stderr

    assert stderr_of("pass") == ""
    assert stderr_of("cuda.cuInit(0)") == ""
    assert "detector.so checked nothing" in stderr_of("del os.environ['CUDA_INJECTION64_PATH']; cuda.cuInit(0)")


@simulated
def test_a_child_without_the_preload_is_spared(preload):
    run = preload("detector", "product", through=["env", "-u", "LD_PRELOAD"])
    assert (run.stdout, run.stderr) == ("done, 0 interrupts\n", "")


@simulated
def test_a_child_may_choose_another_tool_by_a_relative_link(preload, libraries, tmp_path):
    (tmp_path / "nixnan.so").symlink_to(libraries / "nixnan.so")
    run = preload("detector", "product", through=["env", "LD_PRELOAD=./nixnan.so"])
    assert run.stdout == "done, 0 interrupts\n" and len(errors(run.stderr)) == 1, run


@simulated
def test_no_line_information(gpu, preload, tmp_path):
    source = tmp_path / "bare.cu"
    source.write_text(
        "__global__ void square(float x, float* y) { *y = x * x; }\n"
        "int main() { float* y; cudaMalloc(&y, 4); square<<<1, 1>>>(1e30f, y); cudaDeviceSynchronize(); }\n"
    )
    bare = gpu.compile(source, "-Xptxas=--suppress-debug-info")
    assert "INF found @ /unknown_path in [square]:0 [FP32]\n" in preload("detector", "", program=bare).stdout


@simulated
def test_graphs_extended_launches_an_early_exit_and_a_fault(preload):
    run = preload("nixnan", "other-ways leave")
    assert [error[3] for error in errors(run.stderr)] == announced(run.stderr) == ["boxed", "product"], run
    assert report_rows(run.stderr) == {("FP32", "Infinity"): (2, 3)}, run
    crashed = preload("nixnan", "product crash", status=7, warns=True)
    assert report_rows(crashed.stderr) == {("FP32", "Infinity"): (1, 0)}, crashed
    assert "repeats are not all counted" in crashed.stderr, crashed


def test_pytorch_and_its_libraries(preload):
    script = (
        "import torch; x = torch.ones(256, 256, device='cuda'); x[3, 3] = 1e30;"
        "print(int((x @ x).isinf().sum()), float((x.half() @ x.half())[0, 0]), float((x * x).sum()))"
    )
    run = preload("nixnan", "", through=[sys.executable, "-c"], program=script)
    assert run.stdout == "1 256.0 inf\n", run
    kernels = {error[3] for error in errors(run.stderr) if error[0] == "infinity"}
    assert any("gemm" in kernel.lower() or "cutlass" in kernel for kernel in kernels), kernels
    assert any("elementwise" in kernel for kernel in kernels), kernels
