"""--poison makes a NaN of each read of memory that nobody wrote, and names the allocation."""

from pathlib import Path

import pytest
from harness import line_of

SOURCE = Path(__file__).parent / "programs" / "unwritten.cu"
SCRIPT = SOURCE.with_suffix(".py")


@pytest.fixture(scope="module")
def program(gpu):
    return gpu.compile(SOURCE, "-g")


def at(marker):
    return line_of(SOURCE, f"// {marker}")


@pytest.mark.simulated
def test_a_read_names_its_allocation_and_offset(gpu, program):
    (finding,) = gpu.run([program, "tail"], "--poison").alarms

    source = finding["source"]
    assert (finding["severity"], finding["line"]) == ("error", at("adds"))
    assert (source["what"], source["line"], source["offset"]) == ("unwritten", at("allocates"), 50)


@pytest.mark.simulated
@pytest.mark.parametrize(("scenario", "marker"), [("tile", "reads the tile"), ("dynamic", "reads the dynamic tile")])
def test_each_block_starts_with_poison_in_shared_memory(gpu, program, scenario, marker):
    run = gpu.run([program, scenario], "--poison")

    assert [(f["line"], f["source"]["what"]) for f in run.errors] == [(at(marker), "unwritten")], run
    assert "shared memory that it read" in run.stderr


@pytest.mark.simulated
def test_an_update_in_place_has_its_own_offset(gpu, program):
    assert gpu.run([program, "in_place"], "--poison").errors[0]["source"]["offset"] == 5


@pytest.mark.simulated
def test_poison_that_goes_straight_to_the_host_is_an_error(gpu, program):
    (finding,) = gpu.run([program, "short_grid"], "--poison").errors

    assert (finding["line"], finding["source"]["offset"]) == (at("copies back"), 40)
    assert "24 elements" in finding["message"]


@pytest.mark.simulated
def test_a_kernel_that_dies_is_named_with_its_poisoned_arguments(gpu, program):
    run = gpu.run([program, "indices"], "--poison")

    assert (at("gathers"), at("allocates indices")) == (run.errors[0]["line"], run.errors[0]["source"]["line"]), run


@pytest.mark.simulated
def test_a_correct_program_keeps_its_results_and_its_padding(gpu, program):
    assert gpu.undisturbed([program, "healthy"], "--poison").alarms == []


@pytest.mark.parametrize("name", ["routed_rows", "in_a_graph", "cupy_pool"])
def test_a_pools_blocks_are_poisoned(gpu, name):
    run = gpu.run([SCRIPT, name], "--poison")

    source = run.errors[0]["source"]
    assert (source["what"], source["line"]) == ("unwritten", line_of(SCRIPT, f"# {name}")), run


@pytest.mark.parametrize("name", ["healthy_across_streams", "healthy_compiled_graphs"])
def test_a_fill_never_overwrites_what_the_program_wrote(gpu, name):
    assert gpu.undisturbed([SCRIPT, name], "--poison").errors == []
