"""However a program builds, loads and launches its kernels, it gives its own results and its overflows are found."""

import signal
from pathlib import Path

import pytest
from harness import Gpu, line_of
from outcomes import counts, places, planted, same_output, unchecked

HERE = Path(__file__).parent
PROCESS = HERE / "process.cu"


def simulated(*scenarios: str) -> list:
    return [pytest.param(scenario, marks=pytest.mark.simulated) for scenario in scenarios]


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("launches", ""),
        ("launches", "-default-stream=per-thread"),
        pytest.param("graphs", "-lcuda", marks=pytest.mark.simulated),
        ("graphs", "-lcuda -G -default-stream=per-thread"),
    ],
)
def test_each_planted_overflow_is_found(gpu: Gpu, name: str, flags: str):
    source = HERE / f"{name}.cu"
    assert places(gpu.undisturbed(gpu.compile(source, *flags.split()))) == planted(source)


@pytest.mark.parametrize(
    ("flags", "env"),
    [
        ("", {}),
        ("-G", {}),
        ("-rdc=true", {}),
        ("-default-stream=per-thread", {}),
        ("", {"CUDA_MODULE_LOADING": "EAGER"}),
        ("", {"CUDA_FORCE_PTX_JIT": "1"}),
    ],
    ids=str,
)
def test_a_twin_shares_its_kernels_state(gpu: Gpu, flags: str, env: dict[str, str]):
    source = HERE / "state.cu"
    plain, run = gpu.both(gpu.compile(source, *flags.split()), env=env)
    assert (plain.status, run.status, run.stdout) == (0, 0, plain.stdout), run
    assert places(run) == planted(source)
    assert counts(run) == (35, 35)
    (gap,) = run.coverage["unchecked"]
    assert "an assertion failed" in gap["reason"]


@pytest.mark.parametrize("flags", ["", "-G", "-rdc=true"])
def test_a_call_through_a_pointer_is_checked(gpu: Gpu, flags: str):
    source = HERE / "function_pointers.cu"
    assert places(gpu.undisturbed(gpu.compile(source, *flags.split()))) == planted(source)


@pytest.mark.parametrize("flags", [*simulated("-G"), "-rdc=true"])
def test_lanes_may_call_different_functions(gpu: Gpu, flags: str):
    source = HERE / "function_pointers.cu"
    run = gpu.undisturbed([gpu.compile(source, *flags.split()), "lanes"])
    assert places(run) == {(source.name, line_of(source, "x * x * x;  // PLANTED"))}


@pytest.mark.parametrize("options", ["", "--fast"])
def test_a_callee_that_was_left_out_is_reported_once_and_then_checked(gpu: Gpu, options: str):
    source = HERE / "large_callees.cu"
    run = same_output(gpu, gpu.compile(source, "-rdc=true"), *options.split())
    assert counts(run) == (4, 5)
    assert "through a pointer" in unchecked(run)
    assert planted(source) <= places(run)


def test_a_routine_of_a_kernel_argument_is_checked_in_relocatable_code(gpu: Gpu):
    source = HERE / "relocatable.cu"
    run = gpu.undisturbed(gpu.compile(source, "-rdc=true"))
    assert {(f["kind"], f["line"]) for f in run.alarms} == {("div0", line) for _, line in planted(source)}


@pytest.mark.full
def test_nccl_reduces_through_its_function_table(gpu: Gpu):
    pytest.importorskip("torch")
    run = same_output(gpu, HERE / "nccl_ranks.py", timeout=120)
    print(run.coverage)
    assert any("ncclDevKernel" in finding["kernel"] and finding["kind"] == "inf" for finding in run.errors), run
    # A kernel for sums also serves the other operations, which it may first have to meet.
    assert all("through a pointer" in entry["reason"] and entry["launches"] <= 2 for entry in run.coverage["unchecked"])


@pytest.mark.parametrize("scenario", ["green_streams", "green_and_current"])
def test_green_contexts_are_checked(gpu: Gpu, scenario: str):
    source = HERE / "contexts.cu"
    run = gpu.undisturbed([gpu.compile(source, "-lcuda"), scenario])
    assert [(f["line"], f["launch"]) for f in run.errors] == [(line_of(source, "// in a green context"), 2)], run


def test_a_twin_that_fails_to_launch_gives_way_to_its_original(gpu: Gpu):
    source = HERE / "contexts.cu"
    run = same_output(gpu, [gpu.compile(source, "-lcuda"), "unseen_attribute"])
    assert counts(run) == (2, 3)
    assert "refused to launch its twin" in unchecked(run)
    assert [(f["line"], f["launch"]) for f in run.errors] == [(line_of(source, "// after the refusal"), 3)], run


def test_a_launch_from_the_device_is_named(gpu: Gpu):
    source = HERE / "dynamic_parallelism.cu"
    run = same_output(gpu, gpu.compile(source, "-rdc=true"))
    assert "parent" in unchecked(run)
    assert places(run) == planted(source)


@pytest.mark.simulated
def test_each_replayed_node_is_a_launch_of_its_own(gpu: Gpu):
    run = gpu.undisturbed([gpu.compile(HERE / "graphs.cu", "-lcuda"), "replays"])
    assert counts(run) == (200, 200)
    assert [finding["launch"] for finding in run.errors] == [142]


@pytest.mark.simulated
def test_a_node_keeps_its_capture_stack_when_its_graph_is_destroyed(gpu: Gpu):
    (finding,) = gpu.run([gpu.compile(HERE / "graphs.cu", "-lcuda"), "destroyed_graph"]).errors
    assert "launch_the_faulty_one()" in [frame["function"] for frame in finding["capture_stack"]]


@pytest.mark.simulated
def test_launches_are_picked_inside_graphs_too(gpu: Gpu):
    run = same_output(gpu, [gpu.compile(HERE / "graphs.cu", "-lcuda"), "replays"], "--launches", "1:141")
    assert counts(run) == (141, 200)
    assert run.alarms == []


@pytest.mark.parametrize(
    ("scenario", "checked"), [("address_taken_late", 1), ("reader_swapped_in", 1), ("reader_swapped_out_and_back", 2)]
)
@pytest.mark.simulated
def test_a_changed_instance_never_reads_stale_constants(gpu: Gpu, scenario: str, checked: int):
    run = same_output(gpu, [gpu.compile(HERE / "graphs.cu", "-lcuda"), "alone", scenario])
    assert counts(run) == (checked, 2)
    assert ("__constant__" in unchecked(run)) == (checked < 2)


@pytest.mark.simulated
def test_a_graph_that_the_device_may_launch_is_named(gpu: Gpu):
    run = same_output(gpu, [gpu.compile(HERE / "graphs.cu", "-lcuda"), "alone", "for_the_device"])
    assert "the device may launch a graph that holds _Z7healthyPff" in str(run.report)


@pytest.fixture
def loading(gpu: Gpu) -> Path:
    return gpu.compile(HERE / "loading.cu", "-lcuda", "-lnvrtc")


def test_kernels_that_share_a_name_or_a_handle_are_told_apart(gpu: Gpu, loading: Path):
    expected = {(name, 1) for name in ("ptx.cu", "second.cu", "reloaded.cu", "library.cu")}
    assert places(gpu.undisturbed(loading)) == expected


@pytest.mark.parametrize("_part", range(5))
def test_eight_threads_load_and_launch_at_once_twenty_times(gpu: Gpu, loading: Path, _part: int):
    plain = gpu.plain([loading, "threads"])
    for _ in range(4):
        run = gpu.run([loading, "threads"], timeout=60)
        assert (run.status, run.stdout) == (0, plain.stdout), run
        assert counts(run) == (96, 96)
        assert places(run) == {("threads.cu", 1)}


def test_a_twin_is_not_loaded_while_a_kernel_waits_for_the_host(gpu: Gpu, loading: Path):
    run = same_output(gpu, [loading, "spinning"])
    assert counts(run) == (3, 6)
    assert "compute: its checks could not be loaded while another kernel kept running" in unchecked(run)
    assert places(run) == {("spinning.cu", 1)}


def test_a_launch_that_was_not_followed_counts_as_unchecked(gpu: Gpu, loading: Path):
    run = same_output(gpu, [loading, "ancient_launch"])
    assert counts(run) == (0, 1)
    assert "compute" in unchecked(run)


@pytest.mark.parametrize("scenario", ["leaving_work_behind", *simulated("forking", "launching_at_exit", "spinning")])
def test_the_overflow_is_found_however_the_process_goes(gpu: Gpu, scenario: str):
    assert places(gpu.undisturbed([gpu.compile(PROCESS), scenario], timeout=60)) == planted(PROCESS)


@pytest.mark.parametrize("scenario", ["aborting", "exiting_at_once"])
@pytest.mark.simulated
def test_a_sudden_end_loses_nothing(gpu: Gpu, scenario: str):
    run = gpu.run([gpu.compile(PROCESS), scenario])
    assert places(run) == planted(PROCESS)
    assert counts(run) == (1, 1)


@pytest.mark.simulated
def test_quick_exit_finishes_the_records(gpu: Gpu):
    run = gpu.run([gpu.compile(PROCESS), "exiting_quickly"])
    assert places(run) == planted(PROCESS)
    assert [process["exited"] for process in run.report["processes"]] == [True]


def test_healthy_python_workers_pass(gpu: Gpu):
    run = gpu.undisturbed(HERE / "workers.py", "--error-exitcode", "9")
    assert counts(run) == (2, 2)


def test_each_device_has_its_own_twins_and_constants(gpu: Gpu):
    if gpu.plain([gpu.compile(PROCESS), "two_devices"]).status == 77:
        pytest.skip("needs two GPUs")
    run = gpu.undisturbed([gpu.compile(PROCESS, "-arch=all-major"), "two_devices"])
    assert counts(run) == (8, 8)
    assert [(finding["launch"], finding["line"]) for finding in run.errors] == [(7, line_of(PROCESS, "PLANTED"))]


def test_a_recurring_exception_leaves_small_records(gpu: Gpu, tmp_path: Path):
    run = gpu.run([gpu.compile(PROCESS), "recurring"], "--out", tmp_path / "records")
    assert counts(run) == (50000, 50000)
    assert [(finding["launch"], finding["count"]) for finding in run.errors] == [(1, 50000)]
    assert sum(file.stat().st_size for file in tmp_path.rglob("*.nsr")) < 100_000


@pytest.mark.parametrize(
    ("option", "value", "checked", "launches_with_errors"),
    [
        ("--kernels", "square", 5, [7]),
        ("--skip-kernels", "square", 5, []),
        ("--launches", "7:8", 2, [7]),
        ("--sample", "3", 4, [7]),
        ("--probe", "none", 0, []),
    ],
)
@pytest.mark.simulated
def test_what_an_option_leaves_out_is_counted(gpu: Gpu, option: str, value: str, checked: int, launches_with_errors):
    run = gpu.run([gpu.compile(PROCESS), "ten_launches"], option, value)
    assert counts(run) == (checked, 10)
    assert option in unchecked(run)
    assert f"nanscope: checked {checked} of 10 launches" in run.stderr
    assert [finding["launch"] for finding in run.errors] == launches_with_errors


@pytest.mark.simulated
def test_break_stops_inside_the_faulty_launch(gpu: Gpu):
    run = gpu.run([gpu.compile(PROCESS), "ten_launches"], "--break")
    assert run.status in (-signal.SIGTRAP, 128 + signal.SIGTRAP)
    assert run.stdout.splitlines()[-1].startswith("round 3")
    assert [(finding["launch"], finding["line"]) for finding in run.errors] == [(7, line_of(PROCESS, "PLANTED"))]


@pytest.mark.simulated
def test_a_module_is_dumped_even_if_no_kernel_is_rewritten(gpu: Gpu, tmp_path: Path):
    gpu.run([gpu.compile(PROCESS), "ten_launches"], "--dump-cubins", tmp_path / "cubins", "--skip-kernels", "*")
    (dumped,) = (tmp_path / "cubins").iterdir()
    assert dumped.read_bytes().startswith(b"\x7fELF")
    assert all(name in dumped.read_bytes() for name in (b".text._Z6squarePff", b".text._Z7add_onePff"))
