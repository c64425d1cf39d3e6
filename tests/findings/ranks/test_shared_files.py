"""Several runs that are given the same file names. NANSCOPE names the command."""

import json
import os
import subprocess

RANK_3 = {"OMPI_COMM_WORLD_RANK": "3", "OMPI_COMM_WORLD_SIZE": "4"}


def run(folder, *words: str, **variables: str) -> subprocess.CompletedProcess:
    env = {**os.environ, "NANSCOPE_SELF_TEST": "0", **variables}
    return subprocess.run([os.environ["NANSCOPE"], "run", *words], cwd=folder, env=env, capture_output=True, text=True)


def test_each_rank_gets_files_of_its_own(tmp_path):
    run(tmp_path, "--json", "r.json", "--html", "page-%r.html", "--sarif", "./results", "true", **RANK_3)

    assert sorted(os.listdir(tmp_path)) == ["page-3.html", "r.rank3.json", "results.rank3"]


def test_a_stream_keeps_its_name(tmp_path):
    assert json.loads(run(tmp_path, "--json", "/dev/stdout", "true", **RANK_3).stdout)["schema"] == 1


def test_a_run_says_when_it_replaces_the_report_of_one_beside_it(tmp_path):
    errors = run(tmp_path, "--json", "r.json", os.environ["NANSCOPE"], "run", "--json", "r.json", "true").stderr

    assert errors.count("replaced what another run wrote to 'r.json'") == 1
    assert json.loads((tmp_path / "r.json").read_text())["schema"] == 1


def test_two_formats_cannot_share_a_file(tmp_path):
    refused = run(tmp_path, "--json", "r", "--html", "./r", "true")

    assert (refused.returncode, refused.stderr) == (2, "nanscope: error: two reports cannot both be written to './r'\n")
