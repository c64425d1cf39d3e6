def test_a_story_is_one_result_with_its_steps(report):
    (run,) = report("job").tree("sarif")["runs"]
    born, overflow = run["results"]

    assert (born["ruleId"], born["level"], overflow["ruleId"]) == ("nan", "error", "inf")
    assert run["tool"]["driver"]["rules"][overflow["ruleIndex"]]["id"] == "inf"
    assert born["message"]["text"].startswith("NaN from 0 / 0, on rank 1 (launch 1,200, normalise).")
    assert born["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "model.cu", "uriBaseId": "SRCROOT"},
        "region": {"startLine": 11},
    }
    last = born["codeFlows"][0]["threadFlows"][0]["locations"][-1]["location"]
    assert last["message"]["text"] == "received (ranks 0, 2-3, launch 1,260, update, inferred)"
    host = born["stacks"][-1]["frames"][0]["location"]
    assert host["physicalLocation"]["artifactLocation"] == {"uri": "file:///src/train.py"}
    assert run["invocations"][0]["executionSuccessful"]


def test_notes_come_with_all(report):
    (run,) = report("job", flags=("--all",)).tree("sarif")["runs"]

    assert [result["level"] for result in run["results"]] == ["error", "error", "note"]


def test_an_incomplete_run_did_not_succeed(report):
    (run,) = report("part").tree("sarif")["runs"]
    (invocation,) = run["invocations"]

    assert (run["results"], invocation["executionSuccessful"]) == ([], False)
    assert "no records from ranks 1-3" in invocation["toolExecutionNotifications"][0]["message"]["text"]
