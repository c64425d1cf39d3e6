"""The wheel and the CMake install, both made from the build tree."""

import os
import re
import shutil
import signal
import subprocess
import zipfile
from pathlib import Path

import pytest
from wheels import REPOSITORY, install, succeed

SHOW_STATE = ["/bin/sh", "-c", "grep -E '^Sig(Blk|Ign)' /proc/self/status; echo \"[$LC_CTYPE]\""]


@pytest.fixture(scope="module")
def programs(wheels, tmp_path_factory):
    return install(tmp_path_factory.mktemp("with space") / "venv", "--no-index", "--find-links", wheels, "nanscope")


def test_the_wheel_is_for_any_python_and_bundles_nothing_of_nvidias(wheels):
    (wheel,) = wheels.glob("nanscope-*.whl")
    assert re.fullmatch(r"nanscope-[\d.]+-py3-none-manylinux_\w+\.whl", wheel.name)
    names = zipfile.ZipFile(wheel).namelist()
    assert {"nanscope/py.typed", "nanscope/_native/include/gpu_error/log.cuh"} <= set(names)
    assert not [name for name in names if "sanitizer" in name]


def test_the_wheel_looks_for_no_library_on_the_building_machine(programs: Path) -> None:
    (prefix,) = programs.parent.glob("lib/python*/site-packages/nanscope/_native")
    binaries = [prefix / "bin/nanscope", prefix / "lib/nanscope/nanscope-selftest", *prefix.glob("lib/nanscope/*.so")]
    entries = succeed("readelf", "--dynamic", *binaries)
    assert "(NEEDED)" in entries and not re.findall(r"\(R(?:UN)?PATH\).*", entries)


def test_the_wheel_finds_a_bug(programs, assert_works):
    assert_works(programs)


def test_the_command_behaves_as_the_native_one(build, programs):
    def ending(nanscope, *program):
        done = subprocess.run([nanscope, "run", *program], env={"PATH": os.defpath}, capture_output=True, check=False)
        return done.returncode, done.stdout

    wheel = programs / "nanscope"
    assert ending(wheel, "/bin/sh", "-c", "exit 9") == (9, b"")
    assert ending(wheel, "/bin/sh", "-c", "kill -TERM $$") == (-signal.SIGTERM, b"")
    assert ending(wheel, *SHOW_STATE) == ending(build / "bin/nanscope", *SHOW_STATE)
    assert succeed(programs / "python", "-m", "nanscope", "--version") == succeed(build / "bin/nanscope", "--version")


def test_a_missing_sanitizer_wheel_is_named(wheels, tmp_path):
    alone = install(tmp_path / "venv", "--no-deps", *wheels.glob("nanscope-*.whl"))
    done = subprocess.run([alone / "nanscope", "run", "true"], capture_output=True, text=True, check=False)
    assert done.returncode == 2 and "install nvidia-cuda-sanitizer-api" in done.stderr, done


def test_pytest_finds_the_plugin(programs, simulated):
    env = {**simulated, "PYTHONPATH": str(Path(pytest.__file__).parents[1])}
    tests = [REPOSITORY / "tests/gpu/python/sample_tests.py", "-c", "/dev/null", "--noconftest", "-k", "divide"]
    command = [programs / "python", "-m", "pytest", "--nanscope", "-W", "error", "-p", "no:cacheprovider", *tests]
    for launcher in ([], [programs / "nanscope", "run"]):
        done = subprocess.run([*launcher, *command], env=env, capture_output=True, text=True, check=False)
        assert "2 failed, 3 passed" in done.stdout, done


def test_find_package(build, tmp_path):
    succeed("cmake", "--install", build, "--prefix", tmp_path / "first")
    shutil.move(tmp_path / "first", tmp_path / "moved")
    succeed("cmake", Path(__file__).parent / "consumer", "-B", tmp_path / "b", f"-DCMAKE_PREFIX_PATH={tmp_path}/moved")
    assert f"{tmp_path}/moved/bin/nanscope" in succeed("ctest", "--verbose", "--no-tests=error", cwd=tmp_path / "b")


def test_a_source_build_names_what_is_missing(tmp_path):
    absent = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("fmt", "CLI11")]
    done = subprocess.run(["cmake", REPOSITORY, "-B", tmp_path, *absent], capture_output=True, text=True, check=False)
    assert done.returncode != 0 and "apt-get install libfmt-dev libcli11-dev\n" in done.stderr, done
    assert "Without root:   conda install -c conda-forge fmt cli11\n" in done.stderr, done
