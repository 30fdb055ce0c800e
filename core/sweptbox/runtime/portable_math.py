"""Sine, cosine and logarithm from + - * / alone. The C library's give different bits on different processors."""

import math

LOG_OF_TWO = 0.6931471805599453


def sine_cosine(degrees: float) -> tuple[float, float]:
    """Returns the sine and the cosine of an angle, which are exact at right angles."""
    quarters = round(degrees / 90)
    angle = (degrees - 90 * quarters) * (math.pi / 180)
    sine = cosine = 1.0
    for power in range(20, 0, -2):
        sine = 1 - sine * angle * angle / (power * (power + 1))
        cosine = 1 - cosine * angle * angle / (power * (power - 1))
    sine *= angle
    for _ in range(quarters % 4):
        sine, cosine = cosine, 0.0 - sine
    return sine, cosine


def logarithm(value: float) -> float:
    """Returns the natural logarithm, which is minus infinity at zero."""
    if value == 0:
        return -math.inf
    mantissa, exponent = math.frexp(value)
    if mantissa < 0.75:
        mantissa *= 2
        exponent -= 1
    ratio = (mantissa - 1) / (mantissa + 1)
    total = 0.0
    for odd in range(29, 0, -2):
        total = total * ratio * ratio + 1 / odd
    return 2 * ratio * total + exponent * LOG_OF_TWO
