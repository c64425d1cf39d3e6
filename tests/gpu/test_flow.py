"""Values are followed through memory: where each came from, the way that it went, and whether it mattered."""

import json
from pathlib import Path

import pytest
from harness import SIMULATOR, line_of

SOURCE = Path(__file__).parent / "programs" / "flow.cu"

pytestmark = pytest.mark.simulated


@pytest.fixture(scope="module")
def program(gpu):
    return gpu.compile(SOURCE, "-g")


def at(marker):
    return line_of(SOURCE, f"// {marker}")


def verdicts(findings):
    return [(f["line"], f["outcome"]) for f in findings]


def source_of(finding):
    source = finding["source"]
    return source["what"], Path(source["file"]).name, source["line"], source["basis"]


def test_a_story_crosses_copies_and_streams_to_the_host(gpu, program):
    (finding,) = gpu.undisturbed([program, "through_copies"]).alarms

    assert (finding["line"], finding["source"]) == (at("divides by itself"), None)
    assert [(step["what"], step["line"]) for step in finding["story"]] == [
        ("stored", at("divides by itself")),
        ("copied", at("transposes")),
        ("copied", at("copies")),
        ("passed", at("loads a term")),
        ("reached_host", at("reads the result")),
    ]


def test_a_story_crosses_the_nodes_of_a_graph(gpu, program):
    overflow, nan = gpu.undisturbed([program, "through_a_graph"]).alarms

    assert verdicts([overflow, nan]) == [(at("squares"), "reached_host"), (at("subtracts"), "reached_host")]
    assert (nan["root"], nan["follows_by_inference"]) == (0, False)


def test_a_nan_from_the_host_names_its_load_and_its_copy(gpu, program):
    run = gpu.undisturbed([program, "from_host"])
    (finding,) = run.alarms

    assert (finding["origin"], finding["line"]) == ("loaded", at("loads a term"))
    assert source_of(finding) == ("host", SOURCE.name, at("sends a NaN"), "arguments")
    assert f"sent by the host at line {at('sends a NaN')}" in run.stderr
    source = finding["source"]
    assert (source["offset"], Path(source["allocation"]["file"]).name) == (11, "checked.h")
    assert source["element"].startswith("element 11 of the 256 bytes allocated at")
    assert finding["step"] is None, "it is in no loop"
    assert "cudafe1.stub.c" not in run.stderr


@pytest.mark.simulator_only
@pytest.mark.parametrize(
    ("scenario", "load", "allocation"),
    [("unwritten", "loads a term", "allocates"), ("forgets_to_clear_a_sum", "adds atomically", "allocates a sum")],
)
def test_rubbish_names_its_allocation(gpu, program, scenario, load, allocation):
    (finding,) = gpu.run([program, scenario], env={"SIMULATOR_RUBBISH": "1"}).errors

    assert finding["line"] == at(load)
    assert source_of(finding) == ("unwritten", SOURCE.name, at(allocation), "arguments")


def test_an_allocation_in_an_optimised_main_has_its_line(gpu):
    source = SOURCE.with_name("in_main.cu")
    (finding,) = gpu.run(gpu.compile(source, "-O2", "-g")).errors

    assert (finding["source"]["allocation"]["line"], finding["source"]["offset"]) == (
        line_of(source, "// allocates"),
        2,
    )


def test_what_a_nan_causes_later_is_no_recurrence(gpu):
    run = gpu.run(gpu.compile(SOURCE.with_name("recurring.cu"), "-g"))

    assert [(f["step"], f["last_step"]) for f in run.errors if f["origin"] == "born"][:1] == [(3, 3)], run


def test_an_argument_comes_from_the_launching_line(gpu, program):
    (finding,) = gpu.undisturbed([program, "passed_as_an_argument"]).alarms

    assert source_of(finding)[:3] == ("host", SOURCE.name, at("passes a NaN"))


@pytest.mark.parametrize("options", [[], ["--fast"]], ids=str)
@pytest.mark.parametrize(
    ("scenario", "outcome"),
    [
        ("masked", "masked"),
        ("tested", "tested"),
        ("cleaned_through_a_struct", "tested"),
        ("overwritten", "overwritten"),
        ("freed", "freed"),
        ("padding", "padding"),
        ("scaler_recovers", "skipped"),
    ],
)
def test_a_harmless_value_is_a_note(gpu, program, scenario, outcome, options):
    run = gpu.undisturbed([program, scenario], "--all", "--error-exitcode", 7, *options)

    assert not run.alarms, run
    assert {f["outcome"] for f in run.findings} - {None} == {outcome}, run
    assert " did no harm: " in run.stderr


@pytest.mark.parametrize(
    ("scenario", "marker", "outcome"),
    [
        ("compared", "divides by itself", "swallowed"),
        ("freed_at_the_end", "divides by itself", "left"),
        ("managed", "divides by itself", "reached_host"),
        ("harmless_then_harmful", "takes a root", "reached_host"),
        ("made_of_bits", "makes bits", "reached_host"),
        ("gathered_out_of_range", "fills with NAN", "reached_host"),
        ("summed_from_an_argument", "takes a root", "reached_host"),
        ("softmax_of_nans", "takes a root", "reached_host"),
        ("returns_from_the_host", "takes a root", "reached_host"),
        ("after_large_copies", "takes a root", "reached_host"),
        ("gathered_through_a_table", "takes a root", "reached_host"),
        ("scattered_through_a_table", "takes a root", "reached_host"),
        ("in_one_arena", "takes a root", "swallowed"),
        ("mask_in_the_loss", "stores the loss", "reached_host"),
        ("scaler_meets_a_nan", "takes a root", "made_scaler_skip"),
        ("scale_collapses", "squares", "scale_collapsed"),
    ],
)
def test_a_value_that_matters_is_the_one_error(gpu, program, scenario, marker, outcome):
    run = gpu.undisturbed([program, scenario])

    assert verdicts(run.errors) == verdicts(run.alarms) == [(at(marker), outcome)], run


@pytest.mark.parametrize("scenario", ["mask_read_by_host", "lowest_number_as_a_mask"])
def test_a_mask_is_quiet(gpu, program, scenario):
    assert not gpu.undisturbed([program, scenario]).alarms


def test_a_fault_that_overwrites_its_own_value_names_its_first_launch(gpu, program):
    assert [(f["launch"], f["count"]) for f in gpu.undisturbed([program, "recurs"]).alarms] == [(1, 100)]


def test_a_rule_does_not_cover_what_the_host_sends_back(gpu, program, tmp_path):
    (tmp_path / "rules").write_text("nan:root\n")
    run = gpu.run([program, "returns_from_the_host"], "--suppressions", tmp_path / "rules")

    assert verdicts(run.errors) == [(at("loads a term"), "reached_host")], run


def test_two_bugs_stay_apart_and_what_reached_the_host_is_first(gpu, program):
    errors = gpu.undisturbed([program, "two_bugs"]).errors

    assert verdicts(errors) == [(at("takes a root"), "reached_host"), (at("divides by itself"), "left")]
    assert [finding["root"] for finding in errors] == [0, 1]


def test_after_a_crash_what_was_undecided_is_an_error(gpu, program):
    run = gpu.run([program, "masked", "crashes"])

    assert verdicts(run.errors) == [(at("divides by itself"), "undecided")], run


@pytest.mark.parametrize("options", [[], ["--fast"]], ids=str)
def test_stop_lets_harmless_values_pass(gpu, program, options):
    run = gpu.undisturbed([program, "scaler_recovers", "harmless_and_slow"], "--stop", *options)

    assert "error" not in run.stderr.replace("no errors", "")


def test_a_baseline_covers_its_values_and_no_others(gpu, program, tmp_path):
    rules = tmp_path / "rules"
    gpu.run([program, "through_a_graph", "through_copies"], "--gen-suppressions", rules)
    options = ["--suppressions", rules, "--error-exitcode", 7]

    same = gpu.run([program, "through_a_graph", "through_copies"], *options)
    assert (same.status, same.alarms) == (0, []), same
    later = gpu.run([program, "through_a_graph", "through_copies", "from_host"], *options)
    assert (later.status, verdicts(later.alarms)) == (7, [(at("loads a term"), "reached_host")]), later


def test_a_rule_for_a_birth_covers_what_follows_from_it(gpu, program, tmp_path):
    rules = tmp_path / "rules"
    rules.write_text(f"inf:*@{SOURCE.name}:{at('squares')}\n")

    assert not gpu.run([program, "through_a_graph"], "--suppressions", rules).alarms


def test_sarif_has_the_way_from_the_source(gpu, program, tmp_path):
    gpu.run([program, "from_host"], "--sarif", tmp_path / "out.sarif")
    (result,) = json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"]

    steps = result["codeFlows"][0]["threadFlows"][0]["locations"]
    lines = [step["location"]["physicalLocation"]["region"]["startLine"] for step in steps]
    assert lines[:3] == [at("sends a NaN"), at("loads a term"), at("adds")]


@pytest.mark.alone
def test_memory_is_flat_with_a_nan_in_each_launch(gpu, program):
    # The simulator is slow, and its own queue grows unless the program waits.
    launches, waits = (20_000, {"WAITS": "1"}) if SIMULATOR else (2_000_000, {})
    run = gpu.run([program, "flood"], env={"LAUNCHES": str(launches), **waits}, timeout=300)

    assert verdicts(run.alarms) == [(at("divides by itself"), "reached_host")], run
    print(f"grew by {run.stdout.split()[-1]} KB")
    # The pages of the event ring, and of the launch log, are touched as each first fills.
    assert int(run.stdout.split()[-1]) < (4500 if SIMULATOR else 8000), "kilobytes"


def test_a_kernel_that_dies_leaves_the_source_known(gpu, program):
    (finding,) = gpu.run([program, "dies_of_a_flag"]).errors

    assert (finding["outcome"], finding["source"]["line"]) == ("undecided", at("sends a fatal NaN"))
