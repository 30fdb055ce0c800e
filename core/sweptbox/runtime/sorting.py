"""Lists of whole numbers in ascending order."""

from typing import Any

from sweptbox.runtime.jit import inlined
from sweptbox.runtime.layouts import Span


@inlined
def first_gap(count: int) -> int:
    """Returns the gap with which a Shell sort of that many items begins. Each later one is a third of the last."""
    gap = 1
    while gap < count // 9:
        gap = 3 * gap + 1
    return gap


@inlined
def sort(numbers: Span[Any], first: int, end: int) -> None:
    """Sorts a range in place, with a Shell sort, since numba's own sorts allocate."""
    gap = first_gap(end - first)
    while gap > 0:
        for item in range(first + gap, end):
            number = numbers[item]
            place = item
            while place - gap >= first and number < numbers[place - gap]:
                numbers[place] = numbers[place - gap]
                place -= gap
            numbers[place] = number
        gap //= 3


@inlined
def is_among(numbers: Span[Any], count: int, number: int) -> bool:
    """Returns whether a number is among the first `count` of some sorted ones."""
    low = 0
    high = count
    while low < high:
        middle = (low + high) >> 1
        if numbers[middle] < number:
            low = middle + 1
        else:
            high = middle
    return low < count and bool(numbers[low] == number)
