"""The installed wheel loads the Sanitizer library that suits the driver, or says why it cannot."""

import subprocess
from pathlib import Path

import pytest
from wheels import install

CUDA_12 = "cuda_sanitizer_api/lib"
CUDA_13 = "cu13/lib"
CUDA_13_4 = "cu13/compute-sanitizer"


class Machine:
    """The simulator is its driver, and is also the Sanitizer library in one of NVIDIA's folders."""

    def __init__(self, programs: Path, simulator: Path, command: list[str | Path], env: dict[str, str]) -> None:
        (self.nvidia,) = programs.parent.glob("lib/python*/site-packages/nvidia")
        self.simulator = simulator
        self.command = command
        driver = programs.parent / "driver"
        driver.mkdir()
        (driver / "libcuda.so.1").symlink_to(simulator)
        self.env = {**env, "LD_LIBRARY_PATH": str(driver)}

    def put_libraries(self, working: str, *broken: str) -> None:
        for library in self.nvidia.rglob("libsanitizer-public.so"):
            library.unlink()
        for folder in (working, *broken):
            library = self.nvidia / folder / "libsanitizer-public.so"
            library.parent.mkdir(exist_ok=True)
            if folder == working:
                library.symlink_to(self.simulator)
            else:
                library.write_text("not a library")

    def run_bug(self, version: int, forced: str = "") -> subprocess.CompletedProcess[str]:
        env = {**self.env, "SIMULATOR_CUDA_VERSION": str(version), "NANSCOPE_SANITIZER": forced}
        return subprocess.run(self.command, env=env, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def machine(build: Path, wheels: Path, simulated: dict[str, str], tmp_path_factory: pytest.TempPathFactory) -> Machine:
    programs = install(tmp_path_factory.mktemp("drivers") / "venv", "--no-index", "--find-links", wheels, "nanscope")
    kernels = Path(__file__).parents[1] / "gpu/python"
    script = f"import sys; sys.path.append({str(kernels)!r}); import device; device.divide(0, 0); print('ran')"
    command = [programs / "nanscope", "run", "--error-exitcode", "7", programs / "python", "-c", script]
    return Machine(programs, build / "simulator/libcuda.so.1", command, simulated)


@pytest.mark.parametrize(
    ("version", "forced", "right", "wrong"),
    [
        (12040, "", CUDA_12, CUDA_13),
        (12090, "", CUDA_12, CUDA_13),
        (13000, "", CUDA_13, CUDA_12),
        (13040, "", CUDA_13_4, CUDA_12),
        (13000, "12", CUDA_12, CUDA_13),
        (13000, "13", CUDA_13, CUDA_12),
    ],
)
def test_the_right_library_finds_the_bug(machine: Machine, version: int, forced: str, right: str, wrong: str) -> None:
    machine.put_libraries(right, wrong)
    done = machine.run_bug(version, forced)
    assert done.returncode == 7 and "NaN from 0 / 0" in done.stderr, done


@pytest.mark.parametrize(
    ("version", "forced", "libraries", "cause"),
    [
        (12020, "", [CUDA_12], "it is for CUDA 12.2, and nanscope needs driver 550 or later"),
        (12080, "13", [CUDA_13], "it is for CUDA 12.8, and NANSCOPE_SANITIZER=13 needs driver 580 or later"),
        (12080, "", [CUDA_13], "install nvidia-cuda-sanitizer-api-cu12 beside nanscope"),
        (12080, "", [CUDA_13, CUDA_12], "cannot load NVIDIA's Sanitizer library"),
    ],
)
def test_the_program_runs_unchecked_and_the_cause_is_named(
    machine: Machine, version: int, forced: str, libraries: list[str], cause: str
) -> None:
    machine.put_libraries(*libraries)
    done = machine.run_bug(version, forced)
    assert (done.returncode, done.stdout) == (7, "ran\n"), done
    assert cause in done.stderr and "launched no kernel" not in done.stderr, done
