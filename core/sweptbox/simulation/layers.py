"""Maps the names of collision layers to the bits that kernels test."""

from collections.abc import Collection, Iterable

from sweptbox.definitions.values import EVERY_LAYER, LEVEL_LAYER, Layers
from sweptbox.errors import InvalidInput, LimitExceeded

MAX_LAYERS = 63
UNNAMED = -(1 << MAX_LAYERS)  # the sign bit: a name that no body uses meets "*" only
ALL = -1
# The level's, a body's by default, and those that the kinds of a legend are on.
BUILT_IN = (LEVEL_LAYER, "default", "player", "coin", "goal", "hazard", "ladder", "water", "ball", "button")


def as_names(layers: Layers) -> tuple[str, ...]:
    """Returns one name or several as a tuple."""
    return (layers,) if isinstance(layers, str) else layers


def check_layers(field: str, layers: Layers, known: Collection[str]) -> None:
    """Refuses a name that is neither known nor built in. A misspelt layer would meet nothing, in silence."""
    for name in as_names(layers):
        if name not in known and name not in BUILT_IN and name != EVERY_LAYER:
            raise InvalidInput(
                f"{field}: no body has had the layer {name!r}; the layers are {', '.join(map(repr, sorted(known)))}"
            )


class LayerBits:
    """An immutable map from layer names to bits. The level's layer is bit 0."""

    def __init__(self, positions: dict[str, int] | None = None) -> None:
        self.positions = positions or {LEVEL_LAYER: 0}

    def bits(self, layers: Layers) -> int:
        """Returns the bits of one name or of several."""
        if isinstance(layers, str):
            if layers == EVERY_LAYER:
                return ALL
            return 1 << self.positions[layers] if layers in self.positions else UNNAMED
        bits = 0
        for name in layers:
            bits |= self.bits(name)
        return bits

    def missing(self, uses: Iterable[Layers]) -> list[str]:
        """Returns the names among these that have no bit yet, each once."""
        missing: dict[str, None] = {}  # a set that keeps its order
        for layers in uses:
            for name in (layers,) if isinstance(layers, str) else layers:
                if name not in self.positions and name != EVERY_LAYER:
                    missing[name] = None
        return list(missing)

    def keeping(self, uses: Iterable[Layers]) -> "LayerBits":
        """Returns a map with only the names that these use, and the level's."""
        kept = {LEVEL_LAYER, *(name for layers in set(uses) for name in as_names(layers))}
        return LayerBits({name: position for name, position in self.positions.items() if name in kept})

    def adding(self, names: list[str]) -> "LayerBits":
        """Returns a map that also has these new names, or refuses if there is no room."""
        free = sorted(set(range(MAX_LAYERS)) - set(self.positions.values()))
        if len(names) > len(free):
            raise LimitExceeded(
                f"layer or mask {names[len(free)]!r}: a world has room for {MAX_LAYERS} layer names; use fewer"
            )
        return LayerBits(self.positions | dict(zip(names, free, strict=False)))
