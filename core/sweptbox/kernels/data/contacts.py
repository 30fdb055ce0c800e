"""Contacts: the planes that a body touches, and the moves that they leave open."""

from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Record, Span, Vector
from sweptbox.runtime.vectors import cross, dot, largest, zero

MOST_CONTACTS = 16
NEGLIGIBLE = 1e-12  # relative


class Contact(Record):
    normal: Vector  # points at the body
    shift: Vector  # how far the other has moved in this tick
    solid: int  # the other's place among the nearby solids


class Contacts(Record):
    planes: Span[Contact]
    count: int


@inlined
def add_contact(contacts: Contacts, normal: Vector, shift: Vector, solid: int) -> None:
    """Adds a plane. In a full list it replaces the newest."""
    contacts.count = min(contacts.count + 1, MOST_CONTACTS)
    contact = contacts.planes[contacts.count - 1]
    contact.normal = normal
    contact.shift = shift
    contact.solid = solid


@inlined
def clip_to_plane(vector: Vector, normal: Vector) -> Vector:
    """Drops the part of a vector that goes into a plane."""
    return vector - normal * min(dot(vector, normal), 0.0)


@inlined
def clears_planes(contacts: Contacts, vector: Vector, rounding: float) -> bool:
    """Whether a vector goes into none of the planes."""
    deepest = 0.0
    for item in range(contacts.count):
        deepest = min(deepest, dot(vector, contacts.planes[item].normal))
    return deepest >= -rounding


@kernel
def clip_to_planes(contacts: Contacts, vector: Vector) -> Vector:
    """The nearest vector that goes into none of the planes: itself, a slide along one or along a crease, or zero."""
    planes = contacts.planes
    rounding = NEGLIGIBLE * largest(abs(vector))
    best = zero(vector)
    if clears_planes(contacts, vector, 0.0):
        return vector
    for one in range(contacts.count):
        along = clip_to_plane(vector, planes[one].normal)
        if clears_planes(contacts, along, rounding):
            return along if largest(abs(along)) > rounding else best
    for one in range(contacts.count if len(vector) == 3 else 0):
        for two in range(one):
            line = cross(planes[one].normal, planes[two].normal)
            if dot(line, line) > NEGLIGIBLE**2:
                along = line * (dot(vector, line) / dot(line, line))
                if dot(along, along) > max(dot(best, best), rounding**2) and clears_planes(contacts, along, rounding):
                    best = along
    return best
