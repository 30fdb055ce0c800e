import math

import pytest

from sweptbox.runtime.portable_math import logarithm, sine_cosine


@pytest.mark.parametrize(("degrees", "expected"), [(0, (0, 1)), (90, (1, 0)), (-180, (0, -1)), (990, (-1, 0))])
def test_right_angles_are_exact(degrees, expected):
    assert sine_cosine(degrees) == expected


def test_sine_and_cosine_match_the_library():
    for degrees in range(-720, 720, 7):
        angle = math.radians(degrees)
        assert sine_cosine(degrees) == pytest.approx((math.sin(angle), math.cos(angle)), abs=2e-15)


@pytest.mark.parametrize("value", [1, 0.999999, 0.75, 0.7, 0.25, 1e-300])
def test_logarithm_matches_the_library(value):
    assert logarithm(value) == pytest.approx(math.log(value), rel=1e-15, abs=0)
