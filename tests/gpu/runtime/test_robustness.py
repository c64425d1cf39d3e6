"""Nothing found is lost when a program goes wrong, and nothing that goes wrong with nanscope harms the program."""

import signal
import stat
from pathlib import Path

import pytest
from harness import SIMULATOR, Gpu
from outcomes import counts, places, planted, same_output, unchecked

pytestmark = pytest.mark.simulated

ENDINGS = Path(__file__).with_name("endings.cu")
LOAD = Path(__file__).with_name("load.cu")


@pytest.mark.parametrize("scenario", ["trap", "fault"])
def test_a_kernel_that_fails_keeps_its_finding(gpu: Gpu, scenario: str):
    run = same_output(gpu, [gpu.compile(ENDINGS), scenario])
    assert run.stdout.endswith("failed\n")
    assert places(run) == planted(ENDINGS)


@pytest.mark.parametrize(
    ("scenario", "number"),
    [
        ("segfault", signal.SIGSEGV),
        ("ctrl_c", signal.SIGINT),
        ("scheduler", signal.SIGTERM),
        ("killed", signal.SIGKILL),
    ],
)
def test_a_signal_loses_nothing_and_is_reported(gpu: Gpu, scenario: str, number: int):
    run = gpu.run([gpu.compile(ENDINGS), scenario], timeout=60)
    assert run.status == -number, run
    assert places(run) == planted(ENDINGS)
    assert not run.report["complete"]


def test_a_kernel_that_hangs_shows_what_it_found(gpu: Gpu):
    run = gpu.run(["timeout", "10", gpu.compile(ENDINGS), "hang"], timeout=60)
    assert "ended" not in run.stdout
    assert places(run) == planted(ENDINGS)


def test_exec_keeps_the_findings_before_it(gpu: Gpu):
    run = same_output(gpu, [gpu.compile(ENDINGS), "exec"])
    assert run.stdout.endswith("replaced\n")
    assert places(run) == planted(ENDINGS)


@pytest.mark.parametrize(
    ("sabotage", "complaint"), [('rm -r "$NANSCOPE_OUT"', "cannot create"), ("ulimit -f 1", "records are incomplete")]
)
def test_records_that_cannot_be_written_spare_the_program(gpu: Gpu, sabotage: str, complaint: str):
    run = gpu.run(["sh", "-c", f'{sabotage}; exec "$0" healthy_end', gpu.compile(ENDINGS)])
    assert (run.status, run.stdout) == (0, "healthy_end:\nended\n"), run
    assert complaint in run.stderr
    assert not run.report["complete"]


def test_temporary_files_are_private_and_removed(gpu: Gpu, tmp_path: Path):
    script = '"$0" healthy_end > /dev/null; stat -c %a "$NANSCOPE_OUT" "$NANSCOPE_OUT"/*'
    run = gpu.plain([gpu.nanscope, "run", "sh", "-c", script, gpu.compile(ENDINGS)], env={"TMPDIR": str(tmp_path)})
    assert [int(mode, 8) for mode in run.stdout.split()] == [stat.S_IRWXU, stat.S_IRUSR | stat.S_IWUSR], run
    assert list(tmp_path.iterdir()) == []


@pytest.mark.simulator_only
def test_another_subscriber_is_named(gpu: Gpu):
    run = gpu.run([gpu.compile(ENDINGS), "healthy_end"], env={"SIMULATOR_HAS_SUBSCRIBER": "1"})
    assert (run.status, run.stdout) == (0, "healthy_end:\nended\n"), run
    assert "another CUDA tool is attached" in unchecked(run)


def test_32_threads_launch_on_their_own_streams(gpu: Gpu):
    run = gpu.undisturbed([gpu.compile(LOAD, "-lcuda"), "threads"])
    assert counts(run) == (1600, 1600)
    assert [(finding["count"], finding["launch"] is not None) for finding in run.errors] == [(1, True)]


@pytest.fixture
def module(gpu: Gpu) -> dict[str, str]:
    return {"MODULE": str(gpu.compile(LOAD, "-cubin"))}


@pytest.mark.alone
def test_10000_modules_leave_no_memory_behind(gpu: Gpu, module: dict[str, str]):
    run = gpu.run([gpu.compile(LOAD, "-lcuda"), "modules"], env=module, timeout=300)
    assert counts(run) == (10000, 10000)
    assert [finding["launch"] for finding in run.errors] == [10000]
    assert int(run.stdout.split()[-1]) < 2000, "kilobytes"


@pytest.mark.alone
def test_with_no_free_memory_the_kernel_runs_and_is_named(gpu: Gpu, module: dict[str, str]):
    small = {"SIMULATOR_MEMORY": "4000000"} if SIMULATOR else {}
    run = gpu.run([gpu.compile(LOAD, "-lcuda"), "no_free_memory"], env=module | small)
    assert (run.status, run.stdout) == (0, "no_free_memory:\n inf\n"), run
    assert counts(run) == (0, 1)
    assert "square: cannot" in unchecked(run)
    assert "OUT_OF_MEMORY" in unchecked(run)
