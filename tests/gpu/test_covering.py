"""In PyTorch, a suppression or `ignore()` covers one value with all that follows from it, and no other."""

from pathlib import Path

import pytest
from harness import line_of

PROGRAM = Path(__file__).parent / "programs" / "known_and_new.py"


@pytest.mark.parametrize("way", ["ignore", "baseline"])
def test_a_later_nan_is_still_an_error(gpu, tmp_path, way):
    options = ["--error-exitcode", 7]
    if way == "baseline":
        assert gpu.run([PROGRAM], "--gen-suppressions", tmp_path / "rules").errors
        options += ["--suppressions", tmp_path / "rules"]
    known, new = gpu.run([PROGRAM, way], *options), gpu.run([PROGRAM, way, "new"], *options)

    assert (known.status, known.alarms) == (0, []), known
    assert new.status == 7, new
    assert [finding["source"]["line"] for finding in new.alarms] == [line_of(PROGRAM, "# sends the batch")], new
