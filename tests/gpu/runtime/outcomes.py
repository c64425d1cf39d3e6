"""What the runtime's tests ask of a run."""

from pathlib import Path

from harness import Gpu, Run


def places(run: Run) -> set[tuple[str, int]]:
    assert all(finding["kind"] == "inf" for finding in run.alarms), run.alarms
    return {(Path(finding["file"]).name, finding["line"]) for finding in run.alarms}


def planted(source: Path) -> set[tuple[str, int]]:
    return {(source.name, n) for n, text in enumerate(source.read_text().splitlines(), 1) if text.endswith("PLANTED")}


def unchecked(run: Run) -> str:
    return "\n".join(f"{entry['kernel']}: {entry['reason']}" for entry in run.coverage["unchecked"])


def counts(run: Run) -> tuple[int, int]:
    return run.coverage["launches_checked"], run.coverage["launches"]


def same_output(gpu: Gpu, command, *options: str, timeout: float = 60) -> Run:
    plain, checked = gpu.both(command, *options, timeout=timeout)
    assert plain.status == 0, plain
    assert (checked.status, checked.stdout) == (0, plain.stdout), checked
    return checked
