"""An exception from a trace function must look as if the program's own line had raised it."""

import sys
import traceback
import unittest

from nanscope._break import Tripwire, _ends_statement


def fail():
    raise FloatingPointError


class Operand:
    """Arms its caller from inside an operator, as a launch does."""

    def __init__(self, check):
        self.check = check

    def __truediv__(self, other):
        Tripwire(sys._getframe(1), _ends_statement, self.check)
        return other


def assigns(x, log):
    kept = "before"
    kept = log.append("whole") or log.append(x / 2) or "after"
    log.append(kept)


def returns(x, log):
    return x / 2


class Break(unittest.TestCase):
    def innermost(self, function, log):
        try:
            function(Operand(fail), log)
        except FloatingPointError as error:
            *_, (frame, line) = traceback.walk_tb(error.__traceback__)
            return frame, line - function.__code__.co_firstlineno
        self.fail("nothing was raised")

    def test_the_guilty_frame_is_innermost_and_keeps_its_variables(self):
        log = []
        frame, line = self.innermost(assigns, log)
        self.assertEqual((frame.f_code.co_name, line, frame.f_locals["kept"]), ("assigns", 2, "before"))
        self.assertEqual(log, ["whole", 2])
        self.assertIsNone(sys.gettrace())

    def test_a_frame_that_is_about_to_return(self):
        for _ in range(3):
            frame, line = self.innermost(returns, [])
            self.assertEqual((frame.f_code.co_name, line), ("returns", 1))

    def test_a_check_that_passes_leaves_the_tracer_as_it_was(self):
        def tracer(*_):
            return None

        checks, log = [], []
        sys.settrace(tracer)
        try:
            assigns(Operand(lambda: checks.append(list(log))), log)
            self.assertIs(sys.gettrace(), tracer)
        finally:
            sys.settrace(None)
        self.assertEqual((checks, log), ([["whole", 2]], ["whole", 2, "after"]))
