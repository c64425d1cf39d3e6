#!/usr/bin/env python3
"""Holds src/ to its layers, and makes the checks that a unity build hides from the compiler and clang-tidy."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(r'#\s*include\s*["<](?:\.\./)*([^">]+)')
CUDA_HEADER = re.compile(r"(cuda|sanitizer)\w*\.h|runtime/.*|tools/\w+/runtime/.*")
MAY_USE_CUDA = re.compile(r"(runtime|tools/\w+/runtime|tools/compat|inject|selftest)/.*")
TOOL = re.compile(r"tools/(\w+)/")
TOOLS_THAT_MAY_MEET = {("compat", "ranges")}


def layers_in_order() -> list[str]:
    listed = re.search(r"foreach\(layer ([^)]+)\)", (ROOT / "CMakeLists.txt").read_text())
    if listed is None:
        sys.exit("CMakeLists.txt does not list the layers")
    return listed[1].split()


def objection(file: str, header: str, layers: list[str]) -> str | None:
    """Why a file may not include a header. Both are named from src/."""
    own, other = file.split("/")[0], header.split("/")[0]
    if own not in layers:
        return f"'{own}' is not one of the layers in CMakeLists.txt"
    if other in layers[layers.index(own) + 1 :]:
        return f"{own} includes {other}, which comes after it"
    tools = TOOL.match(file), TOOL.match(header)
    if tools[0] and other == "tools":
        pair = tools[0][1], tools[1][1] if tools[1] else "the list of tools"
        if pair[0] != pair[1] and pair not in TOOLS_THAT_MAY_MEET:
            return f"the tool {pair[0]} includes {pair[1]}"
    if CUDA_HEADER.fullmatch(header) and not MAY_USE_CUDA.fullmatch(file):
        return f"{header} needs CUDA, which only code that runs inside the program may use"
    return None


def violations(layers: list[str]) -> Iterator[str]:
    for path in sorted([*(ROOT / "src").rglob("*"), *(ROOT / "tests").rglob("*")]):
        if path.suffix not in (".h", ".cpp"):
            continue
        name, text = path.relative_to(ROOT), path.read_text()
        if name.parts[0] == "src" and "fmt::join" in text and "<fmt/ranges.h>" not in text:
            yield f"{name}: from fmt 11, fmt::join needs <fmt/ranges.h>"
        seen = set()
        for number, line in enumerate(text.splitlines(), start=1):
            if include := INCLUDE.match(line):
                if include[1] in seen:
                    yield f"{name}:{number}: {include[1]} is included twice"
                seen.add(include[1])
                if name.parts[0] == "src" and (why := objection("/".join(name.parts[1:]), include[1], layers)):
                    yield f"{name}:{number}: {why}"
            elif (alias := re.match(r"namespace (\w+) =", line)) and f"{alias[1]}::" not in text:
                yield f"{name}:{number}: the alias {alias[1]} is unused"


if __name__ == "__main__":
    sys.exit("\n".join(violations(layers_in_order())) or None)
