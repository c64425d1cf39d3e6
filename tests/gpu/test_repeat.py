"""`nanscope repeat`, and `nanscope diff` on digests, name the first launch whose results differ."""

import json
from pathlib import Path

import pytest
from harness import line_of

SOURCE = Path(__file__).parent / "programs" / "differing.cu"
simulated = pytest.mark.simulated


@pytest.fixture(scope="module")
def program(gpu):
    return gpu.compile(SOURCE, "-g")


def at(marker):
    return line_of(SOURCE, f"// {marker}")


@pytest.mark.parametrize(
    ("scenario", "cause", "marker"),
    [
        pytest.param("input", "input", "sends noise", marks=simulated),
        pytest.param("argument", "input", "passes noise", marks=simulated),
        pytest.param("parts", "input", "only in the first run", marks=simulated),
        ("unwritten", "unwritten", "adds onto rubbish"),
        ("atomics", "atomics", "sums"),
        ("race", "race", "races"),
        pytest.param("fickle", "race", "goes either way", marks=simulated),
    ],
)
def test_the_cause_and_its_line(gpu, program, tmp_path, scenario, cause, marker):
    env = {"MARK": str(tmp_path / "mark")}
    run = gpu.run([program, scenario], "--runs", 4, "--error-exitcode", 7, verb="repeat", env=env)

    assert [(f["kind"], f["cause"], f["line"]) for f in run.alarms] == [("differs", cause, at(marker))], run
    assert (run.status, run.report["repeat"]["agree"]) == (7, False)


@simulated
def test_a_difference_that_stays_on_the_device_is_a_note(gpu, program):
    run = gpu.run([program, "steady"], "--runs", 3, "--all", "--error-exitcode", 7, verb="repeat")

    assert [(f["severity"], f["line"]) for f in run.findings] == [("note", at("differs to no effect"))], run
    assert run.report["repeat"] == {"runs": 3, "agree": True, "launches_compared": 6, "not_compared": []}
    assert run.status == 0


@simulated
def test_launches_without_a_hash_are_named(gpu, program):
    run = gpu.run([program, "steady"], "--skip-kernels", "scale", verb="repeat")

    assert run.report["repeat"]["not_compared"] == [{"kernel": "scale(float*, float)", "launches": 6}], run


@simulated
def test_more_launches_than_the_table_has_slots(gpu, program):
    run = gpu.run([program, "many"], verb="repeat", env={"LAUNCHES": "17000"})

    assert (run.report["repeat"]["launches_compared"], run.findings) == (17000, []), run


@simulated
def test_two_runs_made_apart(gpu, program, tmp_path):
    for name in "ab":
        plain, checked = gpu.both([program, "many"], "--digest", "--out", tmp_path / name, env={"LAUNCHES": "9"})
        assert checked.stdout == plain.stdout
    for name in "cd":
        gpu.run([program, "input"], "--digest", "--out", tmp_path / name)

    same = gpu.plain([gpu.nanscope, "diff", "--exit-code", tmp_path / "a", tmp_path / "b"])
    other = gpu.plain([gpu.nanscope, "diff", "--exit-code", "--json", tmp_path / "r", tmp_path / "c", tmp_path / "d"])

    assert (same.status, other.status) == (0, 1), (same, other)
    assert "2 runs agree: compared 9 launches" in same.stdout
    assert json.loads((tmp_path / "r").read_text())["findings"][0]["line"] == at("sends noise")


@simulated
def test_a_file_that_is_cut_short_is_no_difference(gpu, program, tmp_path):
    for name in "ab":
        gpu.run([program, "many"], "--digest", "--out", tmp_path / name, env={"LAUNCHES": "9"})
    (file,) = (tmp_path / "b").iterdir()
    file.write_bytes(file.read_bytes()[:-200])

    run = gpu.plain([gpu.nanscope, "diff", "--error-exitcode", 7, tmp_path / "a", tmp_path / "b"])

    assert (run.status, "could not be compared to their end" in run.stdout, "cut short" in run.stdout) == (
        7,
        True,
        True,
    ), run


@simulated
def test_records_without_digests_are_refused(gpu, program, tmp_path):
    gpu.run([program, "steady"], "--out", tmp_path)

    run = gpu.plain([gpu.nanscope, "diff", tmp_path, tmp_path])

    assert (run.status, "holds no digests" in run.stderr) == (2, True), run
