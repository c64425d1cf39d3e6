"""What the command writes: which files it replaces, what they give away, and when it fails."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

OLD = Path(__file__).parents[1] / "fixtures" / "0.1.0"
FLAGS = ["--json", "--html", "--sarif", "--gen-suppressions"]
ERROR = "fake launch nan store"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/nanscope").symlink_to(os.environ["NANSCOPE"])
    (tmp_path / "bin/fake").symlink_to(os.environ["NANSCOPE_FAKE_PROGRAM"])
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("NANSCOPE_SELF_TEST", "0")
    monkeypatch.setenv("OLD", str(OLD))
    monkeypatch.chdir(tmp_path)


def shell(script):
    return subprocess.run(["bash", "-c", script], capture_output=True, text=True, timeout=60)


def text(name):
    return Path(name).read_text()


def rules_in(name):
    return [line for line in text(name).splitlines() if line and not line.startswith("#")]


@pytest.mark.parametrize("flag", FLAGS)
@pytest.mark.parametrize(
    "content",
    ["import torch\n", '{"schema": 1, "complete": true}', "<!DOCTYPE html>\n<title>Mine</title>", "inf:*\n", "\n"],
)
def test_a_users_file_is_refused_before_the_program_runs(flag, content):
    Path("mine").write_text(content)
    Path("link").symlink_to("mine")
    for command in (f"run {flag} mine echo started", f"run {flag} link echo started", f"report $OLD {flag} mine"):
        done = shell(f"nanscope {command}")
        assert (done.returncode, done.stdout, text("mine")) == (2, "", content), command
        assert "would overwrite" in done.stderr


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("mine", "inspect --json mine /bin/true"),
        ("mine", "trace --counts --json mine echo started"),
        ("stats.csv", "trace --out . echo started"),
        ("kernel-1.txt", "trace --out . echo started"),
        ("kernel-12.traceg", "trace --out . --format accel-sim echo started"),
        ("counts.txt", "trace --out . --counts echo started"),
    ],
)
def test_inspect_and_trace_refuse_too(name, command):
    Path(name).write_text("mine")
    done = shell(f"nanscope {command}")
    assert (done.returncode, done.stdout, text(name)) == (2, "", "mine")
    assert "would overwrite" in done.stderr


def test_a_file_that_the_program_makes_is_spared_and_the_other_reports_are_written():
    done = shell("nanscope run --json out.json --html page sh -c 'echo results > out.json'")
    assert (done.returncode, text("out.json")) == (2, "results\n")
    assert text("page").startswith("<!DOCTYPE html>")


@pytest.mark.parametrize("flag", FLAGS)
def test_its_own_files_are_replaced_through_links_and_keep_their_mode(flag):
    Path("link").symlink_to("own")
    assert shell(f"touch own; chmod 640 own; nanscope run {flag} link {ERROR}").returncode == 0
    assert "0 / 0" in text("own")
    assert shell(f"nanscope run {flag} link fake launch overflow").returncode == 0
    assert "bare" in text("own") and "NaN from 0 / 0" not in text("own")
    assert (Path("own").stat().st_mode & 0o777, sorted(os.listdir())) == (0o640, ["bin", "link", "own"])


@pytest.mark.parametrize("name", ["report.json", "audit.json", "report.sarif", "report.html", "rules.supp"])
def test_the_files_of_the_first_release_are_replaced(name):
    shutil.copy(OLD / name, "old")
    flag = "--gen-suppressions" if name == "rules.supp" else "--json"
    assert shell(f"nanscope run {flag} old {ERROR}").returncode == 0
    assert "mean" in text("old") and "gamma.cu" not in text("old")


@pytest.mark.parametrize("flag", FLAGS)
def test_streams_take_reports(flag):
    done = shell(f"nanscope run {flag} /dev/stdout {ERROR} && nanscope run {flag} /dev/null {ERROR}")
    assert done.returncode == 0 and "0 / 0" in done.stdout
    assert "0 / 0" in shell(f"mkfifo pipe; cat pipe & nanscope run {flag} pipe {ERROR}; wait").stdout


@pytest.mark.parametrize("start", [f"nanscope run --gen-suppressions rules {ERROR}", "cp $OLD/rules.supp rules"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_rules_that_were_added_by_hand_outlive_each_generation(start, encoding):
    shell(start)
    mine = f"div0:first\n{text('rules')}inf:bare_line@a.cu:3\n\n# Loss scaling.\ninf:scale@train.py:88\n"
    Path("rules").write_bytes(mine.replace("\n", "\r\n").encode(encoding))
    for _ in range(2):
        assert shell("nanscope run --gen-suppressions rules fake launch overflow").returncode == 0
        assert rules_in("rules") == ["inf:bare", "div0:first", "inf:bare_line@a.cu:3", "inf:scale@train.py:88"]
        assert "# Loss scaling.\ninf:scale" in text("rules")
    assert shell("nanscope run --json rules true").returncode == 2


def test_a_generated_rule_that_was_edited_is_kept():
    shell(f"nanscope run --gen-suppressions rules {ERROR}; sed -i s/:18/:19/ rules")
    shell("nanscope run --gen-suppressions rules fake launch")
    assert rules_in("rules") == ["nan:mean@kernel.cu:19"]


def test_a_program_that_never_starts_or_checks_nothing_costs_no_file():
    shell(f"nanscope run --json r --gen-suppressions rules {ERROR}")
    before = text("r"), text("rules")
    assert shell("nanscope run --json r --gen-suppressions rules ./missing").returncode == 127
    assert (text("r"), text("rules")) == before
    assert shell("nanscope run --gen-suppressions rules false").returncode == 1
    assert text("rules") == before[1]


@pytest.mark.parametrize("flag", FLAGS)
def test_a_failed_write_leaves_the_earlier_report(flag):
    shell(f"nanscope run {flag} r {ERROR}")
    before = text("r")
    done = shell(f"ulimit -f 0; nanscope report $OLD {flag} r")
    assert (done.returncode, text("r"), sorted(os.listdir())) == (2, before, ["bin", "r"])
    assert "cannot write 'r'" in done.stderr


@pytest.mark.parametrize("sink", ["> /dev/full", ">&-"])
@pytest.mark.parametrize(
    "command",
    [
        "report $OLD",
        "report $OLD --json r",
        "env --out records",
        "diff $OLD/audit.json $OLD/report.json",
        "completion bash",
        "doctor",
        "--help",
        "--version",
        "run --json /dev/stdout fake launch",
    ],
)
def test_output_that_is_lost_fails_the_command(command, sink):
    done = shell(f"nanscope {command} {sink}")
    assert done.returncode == 2 and "nanscope: error: cannot" in done.stderr, done.stderr


def test_diff_of_record_files_asks_for_their_folders():
    done = shell("nanscope diff a.nsr b.nsr")
    assert done.returncode == 2 and "give the folders" in done.stderr, done.stderr


def test_a_run_fails_if_its_report_is_lost_and_leaves_a_closed_stream_closed():
    assert shell("nanscope run fake launch 2> /dev/full").returncode == 2
    assert shell("nanscope run sh -c 'test ! -e /proc/self/fd/1' >&-").returncode == 0


@pytest.mark.parametrize(
    "command",
    [
        f"{ERROR} --token SECRET",
        f"env TOKEN=SECRET {ERROR} SECRET.py",
        f"bash -c '{ERROR} SECRET; true'",
        f"bash -c 'exec -a \"fake --token SECRET\" {ERROR}'",
        "TOKEN=SECRET fake",
        "'fake --token SECRET'",
    ],
)
def test_no_report_holds_an_argument(command):
    done = shell(f"nanscope run --out kept --json j --html h --sarif s {command}")
    files = [*map(Path, "jhs"), *Path("kept").iterdir()]
    assert "SECRET" not in done.stderr
    assert [file for file in files if b"SECRET" in file.read_bytes()] == []


@pytest.mark.parametrize(
    ("flags", "words", "status"),
    [
        ("", "launch skip", 0),
        ("", "launch refuse", 9),
        ("--allow-unchecked relu", "launch refuse", 9),
        ("--allow-unchecked 'gemm<float, 4>(float*, int)'", "launch refuse skip", 0),
        ("--allow-unchecked '*'", "refuse", 9),
        ("--allow-unchecked '*'", "launch refuse lose", 9),
    ],
)
def test_an_unchecked_kernel_fails_unless_it_is_left_out_or_allowed(flags, words, status):
    assert shell(f"nanscope run --error-exitcode 9 --out kept --json r {flags} fake {words}").returncode == status
    assert shell(f"nanscope report kept --error-exitcode 9 {flags}").returncode == status
    report = json.loads(text("r"))
    assert (report["complete"], report["check_failed"]) == (False, status != 0)


def test_the_variable_allows_kernels_too():
    assert shell("NANSCOPE_ALLOW_UNCHECKED=gemm nanscope run --error-exitcode 9 fake launch refuse").returncode == 0


def test_rules_that_match_nothing_are_named():
    Path("rules").write_text("nan:*@./kernel.cu:18\nnan:mean(float*)\nnan:*@kernel.cu:99\n")
    done = shell(f"nanscope run --suppressions rules --json r {ERROR}")
    message = "the rule 'nan:*@kernel.cu:99' (rules:3) matched no error or warning"
    assert (json.loads(text("r"))["unmatched"], json.loads(text("r"))["suppressed"]) == ([message], 1)
    assert message in done.stderr


def test_unknown_bin_keys_are_named_before_the_program_runs():
    Path("bins").write_text('{"count": 1, "f61": [[1, 2]]}')
    for command in ("run --bins bins sh -c 'echo started >&2'", "env --out records --bins bins"):
        assert shell(f"nanscope {command}").stderr.startswith('nanscope: warning: bins: the key "f61" is unknown')


def test_each_sarif_result_and_step_names_a_file_and_a_line():
    shell("nanscope run --sarif s fake launch overflow")
    (result,) = json.loads(text("s"))["runs"][0]["results"]
    steps = [step["location"] for step in result["codeFlows"][0]["threadFlows"][0]["locations"]]
    program = {"artifactLocation": {"uri": "fake", "uriBaseId": "SRCROOT"}, "region": {"startLine": 1}}
    assert [place["physicalLocation"] for place in result["locations"] + steps] == [program] * 3
