"""The layer check refuses what the architecture page says it does."""

import runpy
from pathlib import Path

import pytest

CHECK = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "check_sources.py"))


@pytest.mark.parametrize(
    ("file", "header", "is_allowed"),
    [
        ("findings/ranking.cpp", "records/reader.h", True),
        ("records/reader.cpp", "findings/ranking.h", False),
        ("runtime/injection.cpp", "tools/trace/request.h", False),
        ("tools/trace/listing.cpp", "tools/audit/records.h", False),
        ("tools/trace/listing.cpp", "tools/sections.h", False),
        ("tools/compat/extension.cpp", "tools/ranges/runtime/extension.h", True),
        ("tools/ranges/runtime/totals.cpp", "runtime/session.h", True),
        ("tools/ranges/text.cpp", "runtime/session.h", False),
        ("cli/run.cpp", "tools/trace/runtime/extension.h", False),
        ("host_stack/table.cpp", "cuda.h", False),
        ("misc/helpers.cpp", "vector", False),
    ],
)
def test_who_may_include_what(file, header, is_allowed):
    assert (CHECK["objection"](file, header, CHECK["layers_in_order"]()) is None) == is_allowed
