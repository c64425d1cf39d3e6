"""Runs the command on the test kernels, and reads what their comments expect."""

import functools
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

KERNELS = Path(__file__).parent / "kernels"


def nanscope(*arguments, **how):
    command = [os.environ["NANSCOPE"], *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **how)


def cubin(build, arch=90):
    return Path(os.environ["NANSCOPE_TEST_CUBINS"]) / f"audit_{build}.sm_{arch}.cubin"


@functools.cache
def audit(file, *options, status=0):
    """The JSON."""
    with tempfile.NamedTemporaryFile() as output:
        done = nanscope("inspect", "--json", output.name, *options, file)
        assert done.returncode == status, done
        return json.loads(Path(output.name).read_text())


def kernels(build, arch=90):
    return {kernel["name"]: kernel for kernel in audit(cubin(build, arch))["kernels"]}


@functools.cache
def lines_by_kernel(source):
    """For each kernel, the numbers and texts of its lines. A device function counts as the next kernel's."""
    found, lines = {}, []
    for number, text in enumerate((KERNELS / f"{source}.cu").read_text().splitlines(), 1):
        lines.append((number, text))
        if alone := re.match(r"ALONE\((\w+)", text):
            found[f"alone_{alone[1]}"], lines = lines, []
        elif text == "}" and (names := re.findall(r"__global__ void (\w+)", "".join(line for _, line in lines))):
            found[names[-1]], lines = lines, []
    return found


def expected_math(source, kernel):
    """(line, function) for each function that a comment names."""
    comments = ((number, re.search(r"// is ([\w, ]+)", text)) for number, text in lines_by_kernel(source)[kernel])
    return sorted((number, name) for number, comment in comments if comment for name in comment[1].split(", "))


def lines_with(source, kernel, marker):
    return [number for number, text in lines_by_kernel(source)[kernel] if text.endswith(marker)]


def found_math(kernel):
    return sorted((math["line"], math["function"]) for math in kernel["math"])


def forms(kernel):
    return {(math["form"], math["format"]) for math in kernel["math"]}
