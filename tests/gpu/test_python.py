"""The Python package, NVTX labels and `pytest --nanscope`."""

import importlib.util
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import line_of

FOLDER = Path(__file__).parent / "python"
SCENARIOS = FOLDER / "scenarios.py"
PYTEST = [sys.executable, "-m", "pytest", "-p", "nanscope.pytest_plugin", "-c", "/dev/null", "--noconftest"]
PYTEST += ["-p", "no:cacheprovider", "--rootdir", FOLDER, FOLDER / "sample_tests.py"]
PLACE = f"kernels.cu:{line_of(FOLDER / 'kernels.cu', '// DIVIDE')}"


@pytest.fixture
def env(gpu, tmp_path):
    """Makes the package importable, as an install would: without the sitecustomize that lies beside it."""
    (tmp_path / "path").mkdir()
    (tmp_path / "path/nanscope").symlink_to(Path(gpu.nanscope).parents[1] / "lib/nanscope/python/nanscope")
    (tmp_path / "tmp").mkdir()
    return {
        "PYTHONPATH": str(tmp_path / "path"),
        "TMPDIR": str(tmp_path / "tmp"),
        "KERNELS": str(gpu.compile(FOLDER / "kernels.cu", "-cubin")),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTEST_XDIST_WORKER": "",
    }


@pytest.mark.simulated
def test_enable_checks_and_reports_at_exit(gpu, env):
    run = gpu.plain([SCENARIOS, "checks"], env=env)
    assert (run.status, run.stdout) == (0, PLACE + "\n"), run
    assert "NaN from 0 / 0" in run.stderr and "checked 8 of 8 launches" in run.stderr, run
    assert not list(Path(env["TMPDIR"]).iterdir())


@pytest.mark.simulated
@pytest.mark.parametrize(
    "name",
    [
        "switches",
        "threads",
        "many_steps",
        "options",
        "too_late",
        "children",
        "idle_and_lost_children",
        "unchecked_kernels",
    ],
)
def test_scenario(gpu, env, name):
    run = gpu.plain([SCENARIOS, name], env=env)
    assert run.status == 0, run


@pytest.mark.simulated
def test_the_records_of_a_killed_program_say_so_though_it_was_idle(gpu, env, tmp_path):
    gpu.plain([SCENARIOS, "killed", tmp_path / "records"], env=env)
    assert "did not exit cleanly" in gpu.plain([gpu.nanscope, "report", tmp_path / "records"]).stdout


@pytest.mark.simulated
def test_break_raises_at_the_line_with_its_variables(gpu, env):
    del env["PYTHONPATH"]
    program = FOLDER / "breaking.py"
    run = gpu.run([program], "--break", env=env)
    assert (run.status, run.stdout) == (0, f"FindingsError {line_of(program, '# guilty')} 3 0\n"), run
    assert [finding["step"] for finding in run.errors] == [3], run


@pytest.mark.simulated
def test_the_same_under_run(gpu, env):
    del env["PYTHONPATH"]
    run = gpu.run([SCENARIOS, "checks"], env=env)
    assert (run.status, run.stdout) == (0, PLACE + "\n"), run
    assert [finding["regions"] for finding in run.errors] == [["train", "step 0"]], run
    assert run.stderr.count("checked 8 of 8 launches") == 1, run


@pytest.mark.simulated
def test_nvtx_ranges_label_findings(gpu):
    program = gpu.compile(FOLDER / "ranges.cu")
    run = gpu.run(program)
    assert (run.status, run.stdout) == (0, "1 1\n"), run
    assert [finding["regions"] for finding in run.errors] == [
        ["before CUDA", "wide \N{GREEK SMALL LETTER ALPHA}"],
        ["solver: sweep"],
        ["whole process"],
        [],
        ["(unnamed)"],
    ], run

    other = gpu.run(["sh", "-c", "echo $NVTX_INJECTION64_PATH"], env={"NVTX_INJECTION64_PATH": "/opt/other.so"})
    assert other.stdout == "/opt/other.so\n", other


@pytest.mark.simulated
@pytest.mark.parametrize("workers", [[], ["-p", "xdist", "-n", "2"]], ids=["alone", "xdist"])
def test_pytest_fails_the_tests_that_caused_errors(gpu, env, tmp_path, workers):
    run = gpu.plain([*PYTEST, "--nanscope", *workers, "--junitxml", tmp_path / "junit.xml"], env=env)
    assert run.status == 1, run
    endings = {
        case.get("name"): case[0] for case in ElementTree.parse(tmp_path / "junit.xml").iter("testcase") if len(case)
    }
    assert {name: ending.tag for name, ending in endings.items()} == {
        "test_divide[0]": "failure",
        "test_divide[0.0]": "failure",
        "test_set_up_badly": "error",
        "test_fails_anyway": "failure",
        "test_skips_afterwards": "failure",
        "test_known_bug": "skipped",
        "test_loads_a_nan": "failure",
        "test_unittest": "failure",
        "test_unittest_skips": "failure",
    }, run.stdout
    for name in ("test_divide[0]", "test_divide[0.0]", "test_unittest", "test_unittest_skips"):
        assert PLACE in endings[name].text and "NaN from 0 / 0" in endings[name].text, endings[name].text
    assert "sample_tests.py::test_divide[0.0]" in endings["test_divide[0.0]"].text
    assert re.search(r"its own reason.*nanscope call.*division by zero", run.stdout, re.DOTALL), run.stdout
    assert "FindingWarning" in run.stdout and "UncheckedWarning" in run.stdout, run.stdout
    assert "xfail hides an error in sample_tests.py::test_known_bug" in run.stdout, run.stdout
    assert "nanscope: checked 14 of 15 launches" in run.stdout, run.stdout


@pytest.mark.simulator_only
def test_pytest_passes_only_what_was_checked(gpu, env):
    def status(*options):
        return gpu.plain([*PYTEST, *options], env=env).status

    assert status("-k", "divide") == 0
    assert status("-k", "swallows", "--nanscope") == 0
    assert status("-k", "without_the_gpu", "--nanscope") == 1
    assert status("-k", "swallows or pauses", "--nanscope", "-W", "error::nanscope.UncheckedWarning") == 1


@pytest.mark.simulator_only
def test_pytest_fails_on_a_kernel_that_it_could_not_check(gpu, env, tmp_path):
    # The child's kernel goes unchecked for a reason that is not the user's choice of kernels.
    (tmp_path / "test_it.py").write_text(
        "import device, os, subprocess, sys\n"
        "def test_it():\n"
        "    device.divide(1, 2)\n"
        "    blind = {**os.environ, 'NANSCOPE_PROBE': 'none'}\n"
        "    subprocess.run([sys.executable, '-c', 'import device; device.compare(1, 2)'], env=blind, check=True)\n"
    )
    command = [*PYTEST[:-1], tmp_path / "test_it.py", "--nanscope"]
    env["PYTHONPATH"] += f":{FOLDER}"

    failed = gpu.plain(command, env=env)
    assert failed.status == 1 and "nanscope: error: compare was not checked" in failed.stdout, failed
    allowed = gpu.plain(command, env=env | {"NANSCOPE_ALLOW_UNCHECKED": "compare,gemm"})
    assert allowed.status == 0 and "'gemm' of --allow-unchecked matched no kernel" in allowed.stdout, allowed
    assert gpu.plain([*PYTEST, "-k", "swallows or pauses", "--nanscope"], env=env).status == 0


@pytest.mark.simulator_only
@pytest.mark.parametrize("workers", [[], ["-p", "xdist", "-n", "1"]], ids=["alone", "xdist"])
def test_pytest_shows_errors_after_the_last_test(gpu, env, tmp_path, workers):
    (tmp_path / "path/late.py").write_text(
        "import sys\n"
        "def pytest_sessionfinish(): 'device' in sys.modules and sys.modules['device'].divide(1, 0)\n"
        "def pytest_unconfigure(): 'device' in sys.modules and sys.modules['device'].divide(0, 0)\n"
    )
    run = gpu.plain([*PYTEST, "--nanscope", *workers, "-p", "late", "-k", "swallows"], env=env)
    assert run.status == 1 and "1 passed" in run.stdout and "division by zero: 1 / 0" in run.stdout, run
    assert "error: NaN from 0 / 0" in run.stderr, run


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="no PyTorch")
def test_pytorch(gpu, env):
    run = gpu.plain([FOLDER / "training.py"], env=env)
    assert run.status == 0, f"{run.stdout[-3000:]}\n{run}"
    assert f"training.py:{line_of(FOLDER / 'training.py', '# ORIGIN')}" in run.stdout, run
