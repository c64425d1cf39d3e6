"""A loop whose fourth turn divides 0 by 0, and a debugger's view of the error that --break raises."""

import sys

import device

try:
    for step in range(6):
        divisor = 3 - step
        device.divide(divisor, divisor)  # guilty
        device.scale(2)
except FloatingPointError as error:
    print(type(error).__name__, sys.exc_info()[2].tb_lineno, step, divisor)
