"""The planes that a body touches, and clipping a move against them."""

from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Record, Span, Vector
from sweptbox.runtime.vectors import cross, dot, largest, zero

MAX_CONTACTS = 16
NEGLIGIBLE = 1e-12  # relative


class Contact(Record):
    """A plane at which a body touches a solid."""

    normal: Vector  # points at the body
    shift: Vector  # how far the other has moved in this tick
    solid: int  # the other's place among the nearby solids


class Contacts(Record):
    """The contacts of one body."""

    planes: Span[Contact]
    count: int


@inlined
def add_contact(contacts: Contacts, normal: Vector, shift: Vector, solid: int) -> None:
    """Adds a plane. In a full list it replaces the newest."""
    contacts.count = min(contacts.count + 1, MAX_CONTACTS)
    contact = contacts.planes[contacts.count - 1]
    contact.normal = normal
    contact.shift = shift
    contact.solid = solid


@inlined
def clip_to_plane(vector: Vector, normal: Vector) -> Vector:
    """Returns a vector without the part that goes into a plane."""
    return vector - normal * min(dot(vector, normal), 0.0)


@inlined
def clears_planes(contacts: Contacts, vector: Vector, rounding: float) -> bool:
    """Returns whether a vector goes into none of the planes by more than `rounding`."""
    deepest = 0.0
    for item in range(contacts.count):
        deepest = min(deepest, dot(vector, contacts.planes[item].normal))
    return deepest >= -rounding


@kernel
def clip_to_planes(contacts: Contacts, vector: Vector) -> Vector:
    """Returns the nearest vector that goes into no plane: itself, a slide along a plane or a crease, or zero."""
    planes = contacts.planes
    rounding = NEGLIGIBLE * largest(abs(vector))
    best = zero(vector)
    if clears_planes(contacts, vector, 0.0):
        return vector
    for first in range(contacts.count):
        slide = clip_to_plane(vector, planes[first].normal)
        if clears_planes(contacts, slide, rounding):
            return slide if largest(abs(slide)) > rounding else best
    if len(vector) == 2:  # only planes in 3D meet in creases
        return best
    for first in range(contacts.count):
        for second in range(first):
            crease = cross(planes[first].normal, planes[second].normal)
            if dot(crease, crease) > NEGLIGIBLE**2:
                slide = crease * (dot(vector, crease) / dot(crease, crease))
                is_longer = dot(slide, slide) > max(dot(best, best), rounding**2)
                if is_longer and clears_planes(contacts, slide, rounding):
                    best = slide
    return best
