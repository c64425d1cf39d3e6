"""A process that ends abruptly, or cannot keep its records, makes a run incomplete exactly if findings may be lost."""

import json
from pathlib import Path

import pytest
from harness import Gpu
from outcomes import counts, places, planted

IDLE = Path(__file__).with_name("idle.cu")
ENDINGS = Path(__file__).with_name("endings.cu")
POOLS = Path(__file__).with_name("pools.py")

simulated = pytest.mark.simulated


def as_helper(gpu: Gpu, scenario: str, *options, **how):
    return gpu.run(["sh", "-c", '"$0" "$1"; true', gpu.compile(IDLE), scenario], "--error-exitcode", 9, *options, **how)


def replayed(gpu: Gpu, records: Path) -> dict:
    report = records.with_suffix(".json")
    gpu.plain([gpu.nanscope, "report", records, "--json", report])
    return json.loads(report.read_text())


@simulated
@pytest.mark.parametrize(
    ("scenario", "launches"),
    [("after_many_waits", 100), ("after_a_copy", 1), ("after_an_event", 1), ("after_a_destroyed_stream", 1)],
)
def test_an_idle_helper_loses_nothing(gpu: Gpu, tmp_path: Path, scenario: str, launches: int):
    run = as_helper(gpu, scenario, "--out", tmp_path / "records")
    assert (run.status, run.report["complete"], counts(run)) == (0, True, (launches, launches)), run
    assert replayed(gpu, tmp_path / "records") == run.report


@simulated
def test_an_idle_helper_keeps_its_finding(gpu: Gpu):
    run = as_helper(gpu, "after_an_overflow")
    assert (run.status, run.report["complete"], places(run)) == (9, True, planted(IDLE)), run


@simulated
@pytest.mark.parametrize("scenario", ["after_launching_again", "beside_a_stream", "beside_a_destroyed_stream"])
def test_a_helper_with_work_in_flight_fails_the_check(gpu: Gpu, scenario: str):
    run = as_helper(gpu, scenario)
    assert (run.status, run.report["complete"]) == (9, False), run
    assert "did not exit cleanly" in run.stderr


@simulated
def test_ranges_and_ranks_need_an_exit(gpu: Gpu):
    assert as_helper(gpu, "after_a_copy", "--ranges").status == 9
    ranked = gpu.run(["env", "PMIX_RANK=1", gpu.compile(IDLE), "after_a_copy"], "--error-exitcode", 9)
    assert ranked.status == 9 and "rank 1 did not exit cleanly" in ranked.stderr, ranked


@simulated
@pytest.mark.parametrize("wrapper", [[], ["sh", "-c", '"$0" "$1"; exit $?']], ids=["alone", "in_a_script"])
def test_a_main_program_that_dies_idle_is_still_named(gpu: Gpu, tmp_path: Path, wrapper: list[str]):
    run = gpu.run([*wrapper, gpu.compile(IDLE), "after_an_event"], "--out", tmp_path / "records")
    assert not run.report["complete"] and "did not exit cleanly" in run.stderr, run
    assert not replayed(gpu, tmp_path / "records")["complete"]


@simulated
@pytest.mark.parametrize("is_helper", [False, True])
def test_under_env_only_a_helper_may_die_idle(gpu: Gpu, tmp_path: Path, is_helper: bool):
    start = """sh -c '"$0" after_an_event; true' "$2" """ if is_helper else '"$2" after_an_event'
    script = f'eval "$("$0" env --out "$1")"; {start}; true'
    gpu.plain(["sh", "-c", script, gpu.nanscope, tmp_path / "records", gpu.compile(IDLE)])
    assert replayed(gpu, tmp_path / "records")["complete"] == is_helper


@simulated
def test_no_shortened_copy_of_an_idle_helpers_file_is_complete(gpu: Gpu, tmp_path: Path):
    as_helper(gpu, "after_an_overflow", "--out", tmp_path / "records")
    (file,) = (tmp_path / "records").iterdir()
    whole = file.read_bytes()
    gpu.run([gpu.compile(ENDINGS), "healthy_end"], "--out", tmp_path / "records")
    ends = [0, 12]
    while ends[-1] < len(whole):
        ends.append(ends[-1] + 8 + int.from_bytes(whole[ends[-1] + 4 : ends[-1] + 8], "little"))
    settled_bytes = int.from_bytes(whole[ends[2] - 24 : ends[2] - 16], "little")
    assert settled_bytes in ends[4:]
    for end in ends:
        file.write_bytes(whole[:end])
        assert replayed(gpu, tmp_path / "records")["complete"] == (end >= settled_bytes), end


@pytest.mark.parametrize("kind", [pytest.param("driver", marks=simulated), "torch"])
def test_pools_end_their_workers_without_failing_the_check(gpu: Gpu, kind: str):
    run = gpu.run([POOLS, kind], "--error-exitcode", 9)
    assert (run.status, run.report["complete"]) == (0, True), run


@simulated
@pytest.mark.parametrize("keeps", [False, True], ids=["temporary", "kept"])
@pytest.mark.parametrize(
    ("sabotage", "why"),
    [
        ("ulimit -f 0", "file size limit"),
        ("ulimit -f 2", "file size limit"),
        ("NANSCOPE_OUT=$NANSCOPE_OUT/missing", "cannot create"),
        ("NANSCOPE_SAMPLE=x", "NANSCOPE_SAMPLE"),
        ('"$0" healthy_end; for file in "$NANSCOPE_OUT"/*; do : > "${file%.nsr}-9.nsr"; done', "first record"),
    ],
)
def test_lost_records_do_not_hide_behind_a_healthy_process(
    gpu: Gpu, tmp_path: Path, keeps: bool, sabotage: str, why: str
):
    script = f'"$1" after_a_copy; ({sabotage}; exec "$0" healthy_end)'
    options = ["--out", tmp_path / "records"] if keeps else []
    run = gpu.run(["sh", "-c", script, gpu.compile(ENDINGS), gpu.compile(IDLE)], *options)
    assert (run.status, run.report["complete"]) == (0, False), run
    assert why in "\n".join(run.report["problems"]), run
    assert not keeps or not replayed(gpu, tmp_path / "records")["complete"]
