"""Reports and findings as Python objects, and the exceptions that carry them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple


class Frame(NamedTuple):
    file: str | None
    line: int | None
    function: str | None


@dataclass(frozen=True)
class Source:
    """Where a loaded value came from."""

    what: Literal["launch", "host", "unwritten", "rank", "unknown"]
    file: str | None
    line: int | None
    basis: Literal["address", "arguments", "order"]
    tensor: str | None
    shape: list[int] | None
    index: list[int] | None


@dataclass(frozen=True)
class Finding:
    """Fields mean what they do in the JSON report. `json` has all the others. Stacks start at the innermost frame."""

    severity: Literal["error", "warning", "note"]
    kind: Literal[
        "nan",
        "inf",
        "div0",
        "subnormal",
        "differs",
        "underflow",
        "saturation",
        "absorption",
        "cancellation",
        "rounding",
    ]
    message: str
    file: str | None
    line: int | None
    regions: tuple[str, ...]
    format: str = field(repr=False)
    origin: Literal["born", "loaded"] = field(repr=False)
    fate: Literal["trapped", "stored", "became", "swallowed", "discarded", "lost"] = field(repr=False)
    outcome: str | None = field(repr=False)
    source: Source | None = field(repr=False)
    hint: str | None = field(repr=False)
    kernel: str = field(repr=False)
    launch: int | None = field(repr=False)
    step: int | None = field(repr=False)
    last_step: int | None = field(repr=False)
    count: int = field(repr=False)
    operator: str | None = field(repr=False)
    module_path: str | None = field(repr=False)
    device_stack: tuple[Frame, ...] = field(repr=False)
    host_stack: tuple[Frame, ...] = field(repr=False)
    forward_stack: tuple[Frame, ...] = field(repr=False)
    json: Mapping[str, Any] = field(repr=False, compare=False)

    @classmethod
    def _from_json(cls, json: Mapping[str, Any]) -> Finding:
        values = {f.name: json[f.name] for f in fields(cls) if f.name != "json"}
        values["regions"] = tuple(json["regions"])
        values["source"] = json["source"] and Source(*(json["source"][f.name] for f in fields(Source)))
        for stack in ("device_stack", "host_stack", "forward_stack"):
            values[stack] = tuple(Frame(frame["file"], frame["line"], frame["function"]) for frame in json[stack])
        return cls(**values, json=json)

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.file else self.kernel
        regions = f" (in {' > '.join(self.regions)})" if self.regions else ""
        return f"{place}: {self.severity}: {self.message}{regions}"


@dataclass(frozen=True, repr=False)
class Report:
    """What was found, and what was checked. It prints as `nanscope run` would print it."""

    text: str
    json: Mapping[str, Any]

    @property
    def findings(self) -> list[Finding]:
        """The errors and warnings, the likeliest root cause first."""
        return [Finding._from_json(finding) for finding in self.json["findings"] if finding["severity"] != "note"]

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def launches(self) -> int:
        return int(self.json["coverage"]["launches"])

    @property
    def launches_checked(self) -> int:
        return int(self.json["coverage"]["launches_checked"])

    @property
    def problems(self) -> list[str]:
        """Why findings may have been lost."""
        return list(self.json["problems"])

    @property
    def complete(self) -> bool:
        """Kernels ran, all were checked, and nothing was lost. Only then does having no findings mean a clean run."""
        return bool(self.json["complete"])

    @property
    def _failures(self) -> list[str]:
        """The problems, and each kernel that went unchecked though the user neither left it out nor allowed that."""
        return [
            entry["reason"] if entry["kernel"] == "*" else f"{entry['kernel']} was not checked: {entry['reason']}"
            for entry in self.json["coverage"]["unchecked"]
            if not entry["accepted"]
        ]

    @property
    def _is_idle(self) -> bool:
        return self.launches == 0 and not self.problems

    def __repr__(self) -> str:
        return self.text.rstrip("\n")


class Error(RuntimeError):
    """The base of nanscope's exceptions."""


class _ReportError(Error):
    def __init__(self, report: Report) -> None:
        super().__init__(report)  # As the only argument, it survives pickling.
        self.report = report

    def __str__(self) -> str:
        return f"\n{self.report}"


class FindingsError(_ReportError, FloatingPointError):
    """A NaN, an infinity or a division by zero was stored, and has not proved harmless. `report` says where."""


class UncheckedError(_ReportError):
    """No error was found, but some of the work was not checked. `report` says which, and why."""


class UncheckedWarning(RuntimeWarning):
    """Some of the work was not checked, so findings may be missing."""


# Tracebacks and warning filters should give the public names.
for _class in (Frame, Source, Finding, Report, Error, FindingsError, UncheckedError, UncheckedWarning):
    _class.__module__ = "nanscope"
