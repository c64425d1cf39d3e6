"""The Python side of nanscope, the floating-point debugger for NVIDIA GPUs.

    nanscope.enable()  # Before CUDA starts. Not needed under `nanscope run`.
    with nanscope.region("step 12"):
        train_step()
    nanscope.check()  # Raises if a NaN, an infinity or a division by zero reached memory.

PYTEST_DONT_REWRITE: `nanscope run` imports this package before pytest could rewrite it.
"""

# `nanscope run` imports this into every Python that it starts, so each name is imported on first use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from nanscope._checks import check, findings, report
    from nanscope._command import prefix
    from nanscope._controls import ignore, pause, region, resume
    from nanscope._results import Error, Finding, FindingsError, Frame, Report, Source, UncheckedError, UncheckedWarning
    from nanscope._setup import enable, is_enabled

__all__ = [
    "Error",
    "Finding",
    "FindingsError",
    "Frame",
    "Report",
    "Source",
    "UncheckedError",
    "UncheckedWarning",
    "check",
    "enable",
    "findings",
    "ignore",
    "is_enabled",
    "pause",
    "prefix",
    "region",
    "report",
    "resume",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in __all__:
            from nanscope import _checks, _command, _controls, _results, _setup

            for module in (_results, _command, _setup, _controls, _checks):
                if hasattr(module, name):
                    return globals().setdefault(name, getattr(module, name))
        raise AttributeError(f"module 'nanscope' has no attribute {name!r}")

    def __dir__() -> "list[str]":
        return __all__
