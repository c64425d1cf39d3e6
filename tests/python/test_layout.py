"""The offsets at which frames are read in place are those of this CPython's headers."""

import re
import subprocess
import sys
import sysconfig
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent


class Layout(unittest.TestCase):
    def test_the_table_agrees_with_the_headers(self):
        with tempfile.TemporaryDirectory() as folder:
            program = Path(folder) / "layout"
            subprocess.run(["cc", "-I", sysconfig.get_path("include"), HERE / "layout.c", "-o", program], check=True)
            row, *constants = subprocess.check_output(program, text=True).splitlines()
        path = HERE.parents[1] / "src/host_stack/python/frames.cpp"
        source = path.read_text()

        (listed,) = re.findall(rf'{{"3\.{sys.version_info.minor}\.",(.*)}},', source)
        self.assertEqual(listed.replace(",", " ").split(), row.split())
        for name, value in map(str.split, constants):
            (written,) = re.findall(rf"constexpr \w+ {name} = (\w+);", source)
            self.assertEqual(int(written, 0), int(value), name)
