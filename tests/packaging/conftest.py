"""NANSCOPE_BUILD names a finished build, which has the simulator."""

import os
import subprocess
from pathlib import Path

import pytest
from wheels import REPOSITORY, succeed, wheel_folder


@pytest.fixture(scope="session")
def build():
    return Path(os.environ["NANSCOPE_BUILD"])


@pytest.fixture(scope="session")
def wheels(build, tmp_path_factory):
    return wheel_folder(build, tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="session")
def simulated(build, tmp_path_factory):
    """An environment in which tests/gpu/python runs on the simulator, and which has no compiler or checkout in it."""
    cubin = tmp_path_factory.mktemp("kernels") / "kernels.cubin"
    source = REPOSITORY / "tests/gpu/python/kernels.cu"
    succeed(os.environ["NVCC"], "-cubin", "-arch=sm_90", "-lineinfo", source, "-o", cubin)
    return {"LD_LIBRARY_PATH": str(build / "simulator"), "KERNELS": str(cubin), "PYTHONDONTWRITEBYTECODE": "1"}


@pytest.fixture
def assert_works(build, simulated, tmp_path):
    def check(programs):
        def run(*command, env):
            return subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True, check=False)

        folder = REPOSITORY / "tests/gpu/python"
        bug = [
            programs / "python",
            "-c",
            f"import sys; sys.path.append({str(folder)!r}); import device; device.divide(0, 0)",
        ]
        found = run(programs / "nanscope", "run", "--error-exitcode", "7", *bug, env=simulated)
        assert found.returncode == 7 and "NaN from 0 / 0" in found.stderr, found

        enabled = run(programs / "python", folder / "scenarios.py", "checks", env=simulated)
        assert enabled.returncode == 0, enabled

        (packages,) = programs.parent.glob("lib/python*/site-packages")
        libraries = sorted((packages / "nanscope/_native/lib/nanscope").glob("*.so"))
        assert [path.stem for path in libraries] == ["analyzer", "detector", "libnanscope_inject", "nixnan"]
        for library in libraries:
            needs = succeed("ldd", library, env={"PATH": os.defpath})
            assert "not found" not in needs, needs

        # The simulator stands in for NVIDIA's libraries. Without it, each must be loaded from NVIDIA's wheel.
        for version, place in [("12040", "cuda_sanitizer_api"), ("13000", "cu13")]:
            driver = {"LD_LIBRARY_PATH": str(build / "tests/cli/doctor"), "IDLE_DRIVER_VERSION": version}
            checks = run(programs / "nanscope", "doctor", env=driver).stdout
            assert f"ok      Sanitizer: {packages}/nvidia/{place}/lib/libsanitizer-public.so\n" in checks, checks

    return check
