"""A NaN that is born on rank 1 and all-reduced is blamed on rank 1, under the real launchers."""

import ctypes.util
import json
import re
import shutil
import socket
import sys
from pathlib import Path

import pytest
from harness import REPOSITORY, line_of

TORCH_STEP = Path(__file__).parent / "ranks" / "torch_step.py"
MPI_STEP = Path(__file__).parent / "ranks" / "mpi_step.py"
PLAIN_STEP = Path(__file__).parent / "ranks" / "step.cu"

# Open MPI as root, in a container with no network, on as few cores as there may be. Other MPIs ignore these.
OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_plm": "^rsh",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_coll": "^hcoll,ucc",
}


def assert_rank_1_is_blamed(report: dict, source: Path, run) -> None:
    assert sorted(run.stdout.splitlines()) == ["rank 0: nan", "rank 1: nan"], run
    alarms = [f for f in report["findings"] if f["severity"] != "note"]
    assert [(f["origin"], f["ranks"], f["line"], f["root"], f["follows_by_inference"]) for f in alarms] == [
        ("born", [1], line_of(source, " born"), 0, False),
        ("loaded", [0], line_of(source, " received"), 0, True),
    ], run
    assert [step["ranks"] for step in alarms[0]["story"] if step["what"] == "received"] == [[0]], run
    assert report["complete"], (report["coverage"], run)


def ranks_in_file_names(folder: Path) -> list[str]:
    return sorted(rank for file in folder.iterdir() for rank in re.findall(r"-rank(\d+)-\d+\.nsr$", file.name))


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def torchrun(gpu, script: Path, ranks: int):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", ranks]
    address = ["--master-addr", "127.0.0.1", "--master-port", free_port()]
    run = gpu.run([*launcher, *address, script], env={"GLOO_SOCKET_IFNAME": "lo"})
    assert run.status == 0, run
    return run


def test_torchrun_under_one_nanscope(gpu):
    run = torchrun(gpu, TORCH_STEP, ranks=2)

    assert_rank_1_is_blamed(run.report, TORCH_STEP, run)
    assert "NaN from 0 / 0, on rank 1" in run.stderr, run


def test_the_data_parallel_example_has_one_root_cause(gpu):
    example = REPOSITORY / "examples" / "data_parallel.py"
    run = torchrun(gpu, example, ranks=4)

    assert (run.errors[0]["ranks"], run.errors[0]["line"]) == ([1], line_of(example, "centred / spread")), run
    assert {finding["root"] for finding in run.alarms} == {0}, run


@pytest.mark.simulated
def test_tasks_that_are_numbered_as_srun_does(gpu, tmp_path):
    task = f"SLURM_PROCID=$rank {gpu.compile(PLAIN_STEP)} {tmp_path} $rank 2"
    script = f"for rank in 0 1; do SLURM_STEP_NUM_TASKS=2 {task} & done; wait"
    run = gpu.run(["sh", "-c", script])

    assert_rank_1_is_blamed(run.report, PLAIN_STEP, run)


@pytest.mark.simulated
def test_a_rank_0_that_starts_the_others_as_lightnings_does(gpu):
    kernels = gpu.compile(Path(__file__).parent / "python" / "kernels.cu", "-cubin")
    run = gpu.run([TORCH_STEP.with_name("self_launched.py")], env={"KERNELS": str(kernels)})

    assert [(process["rank"], process["world_size"]) for process in run.report["processes"]] == [(0, 2), (1, 2)], run
    assert {finding["kind"]: finding["ranks"] for finding in run.errors} == {"nan": [1], "div0": [0]}, run


def mpi_library(mpirun: str) -> str | None:
    """The one that belongs to this mpirun, if it lies beside it."""
    beside = sorted(Path(mpirun).resolve().parents[1].glob("lib*/libmpi.so*"))
    return str(beside[0]) if beside else ctypes.util.find_library("mpi") or ctypes.util.find_library("mpich")


def test_one_nanscope_for_each_mpi_rank(gpu, tmp_path):
    mpirun = shutil.which("mpirun")
    if not mpirun:
        pytest.skip("no mpirun")
    library = mpi_library(mpirun)
    assert library, f"no MPI library for {Path(mpirun).resolve()}"
    records = tmp_path / "records"
    nanscope = [gpu.nanscope, "run", "--out", records, "--json", tmp_path / "own.json"]
    run = gpu.plain([mpirun, "-n", 2, *nanscope, "--", sys.executable, MPI_STEP, library], env=OPEN_MPI)
    assert run.status == 0, run
    merged = gpu.plain([gpu.nanscope, "report", records, "--json", tmp_path / "all.json"])

    assert merged.status == 0, merged
    assert ranks_in_file_names(records) == ["0", "1"], run
    assert_rank_1_is_blamed(json.loads((tmp_path / "all.json").read_text()), MPI_STEP, run)
    for rank in (0, 1):
        assert json.loads((tmp_path / f"own.rank{rank}.json").read_text())["findings"][0]["ranks"] == [rank], run
