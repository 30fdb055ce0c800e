"""Layer names as bits."""

from collections.abc import Iterable

from sweptbox.definitions.values import EVERY_LAYER, LEVEL_LAYER, Layers
from sweptbox.errors import LimitExceeded

NAMED_BITS = 63
UNNAMED = -(1 << NAMED_BITS)  # the sign bit: a name that no body uses meets "*" only
ALL = -1


def names_in(layers: Layers) -> tuple[str, ...]:
    return (layers,) if isinstance(layers, str) else layers


class LayerBits:
    """An immutable map from layer names to bits. The level's layer is bit 0."""

    def __init__(self, positions: dict[str, int] | None = None) -> None:
        self.positions = positions or {LEVEL_LAYER: 0}

    def bits(self, layers: Layers) -> int:
        if isinstance(layers, str):
            return (
                ALL if layers == EVERY_LAYER else 1 << self.positions[layers] if layers in self.positions else UNNAMED
            )
        bits = 0
        for name in layers:
            bits |= self.bits(name)
        return bits

    def missing(self, uses: Iterable[Layers]) -> list[str]:
        """The names among these that have no bit yet, each once."""
        missing: dict[str, None] = {}
        for layers in uses:
            for name in (layers,) if isinstance(layers, str) else layers:
                if name not in self.positions and name != EVERY_LAYER:
                    missing[name] = None
        return list(missing)

    def keeping(self, uses: Iterable[Layers]) -> "LayerBits":
        """A map with only the names that these use."""
        kept = {LEVEL_LAYER, *(name for layers in set(uses) for name in names_in(layers))}
        return LayerBits({name: position for name, position in self.positions.items() if name in kept})

    def adding(self, names: list[str]) -> "LayerBits":
        free = sorted(set(range(NAMED_BITS)) - set(self.positions.values()))
        if len(names) > len(free):
            raise LimitExceeded(
                f"layer or mask {names[len(free)]!r}: a world has room for {NAMED_BITS} layer names; use fewer"
            )
        return LayerBits(self.positions | dict(zip(names, free, strict=False)))
