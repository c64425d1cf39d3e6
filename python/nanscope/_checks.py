"""Asks what has been found so far. Each function first waits for the kernels that this process has launched."""

from __future__ import annotations

import os
import warnings

from nanscope._results import Finding, FindingsError, Report, UncheckedError, UncheckedWarning
from nanscope._runtime import Extent
from nanscope._setup import read_report

_process_with_checked_launches: int | None = None  # A forked child has none of its own yet.


def report() -> Report:
    """All that has been found and checked since the start."""
    return read_report(Extent.EVERYTHING)


def findings() -> list[Finding]:
    """The errors and warnings since the start, the likeliest root cause first. Warns if anything went unchecked."""
    whole = report()
    if not whole.complete:
        warnings.warn(why_incomplete(whole), UncheckedWarning, stacklevel=2)
    return whole.findings


def check(*, allow_unchecked: bool = False) -> Report:
    """Raises FindingsError if there has been an error since the last check.

    Otherwise it raises UncheckedError if a launch since then went unchecked, or if none has ever been checked. That is
    only a warning with `allow_unchecked`, and for launches that you left out or allowed to go unchecked.
    """
    global _process_with_checked_launches
    latest = read_report(Extent.UNSETTLED)
    if latest.launches_checked > 0:
        _process_with_checked_launches = os.getpid()
    if latest.errors:
        raise FindingsError(latest)
    has_failed = bool(latest._failures) or _process_with_checked_launches != os.getpid()
    if has_failed and not allow_unchecked:
        raise UncheckedError(latest)
    if has_failed or not (latest.complete or latest._is_idle):
        warnings.warn(why_incomplete(latest), UncheckedWarning, stacklevel=2)
    return latest


def why_incomplete(incomplete: Report) -> str:
    """It has no counts, so that Python shows a warning that recurs only once."""
    reasons = dict.fromkeys(entry["reason"] for entry in incomplete.json["coverage"]["unchecked"])
    return f"nanscope did not check everything: {'; '.join(reasons) or 'no launch was checked'}"
