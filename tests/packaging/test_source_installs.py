"""pip builds nanscope from source, in its isolated environment, and `make wheel` does with conda-forge."""

import shutil
from collections.abc import Callable
from pathlib import Path

import pytest
from wheels import REPOSITORY, install, succeed


@pytest.mark.parametrize("source", [REPOSITORY, f"git+{REPOSITORY.as_uri()}"], ids=["folder", "git"])
def test_install(source, tmp_path, assert_works):
    # At the depth of the other build folders, ccache can reuse their work.
    folder = f"build/{tmp_path.name}"
    try:
        assert_works(install(tmp_path / "venv", source, "-C", f"build-dir={folder}"))
    finally:
        shutil.rmtree(REPOSITORY / folder, ignore_errors=True)


def test_make_wheel_serves_glibc_2_28(tmp_path: Path, assert_works: Callable[[Path], None]) -> None:
    succeed("make", "wheel", cwd=REPOSITORY)
    (wheel,) = REPOSITORY.glob("build/wheels/nanscope-*.whl")
    assert "-py3-none-manylinux_2_28_" in wheel.name
    assert_works(install(tmp_path / "venv", "--no-index", "--find-links", wheel.parent, "nanscope"))
