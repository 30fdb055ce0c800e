"""Reports what a Tiled or LDtk level left out or may have misread, with a legend that would mend it."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from sweptbox.definitions.levels import LeftOut, LevelSource
from sweptbox.levels.actors import PLAYER
from sweptbox.levels.advice import legend_option
from sweptbox.levels.description import Description, listed, quoted
from sweptbox.levels.readers.layers import Layer, Piece
from sweptbox.levels.readers.meanings import Meaning, called, layer_keys, own_keys
from sweptbox.levels.readers.names import DECORATION, hint, plain, role, says_one_way
from sweptbox.levels.readers.properties import FIELDS, SOLID_PROPERTIES, collision_words, flags

MOST_OBJECTS = 10_000
MOST_ENTRIES = 50
LONGEST_NAME = 200
EXAMPLES = 5


class Review:
    """Warns of what became of a level's pieces. `meanings` lacks the players, and what the legend names."""

    def __init__(
        self, layers: Sequence[Layer], meanings: Mapping[Piece, Meaning], source: LevelSource, level: Description
    ) -> None:
        self.layers = layers
        self.meanings = meanings
        self.source = source
        self.level = level
        self.homes = {piece: layer for layer in layers for piece in layer.pieces}

    def left_out(self, pieces: Sequence[Piece], has_player: bool) -> None:
        """Warns of pieces that became nothing, and lists the objects among them in the report."""
        objects = [piece for piece in pieces if piece.is_object]
        self.level.objects += [self._describe(piece) for piece in objects[:MOST_OBJECTS]]
        if len(objects) > MOST_OBJECTS:
            self.level.warn(f"The report lists only {MOST_OBJECTS:,} of the {len(objects):,} objects left out.")
        if not pieces:
            return
        unused = set(pieces)
        entries = self._entries(pieces, lambda piece, name: self._likely(piece, name, has_player), "empty")
        self.level.suggested |= entries
        places = listed(place for layer in self.layers for place in _places(layer, unused))
        self._warn(f"These are neither solids, triggers nor the player, and were left out: {places}", entries)

    def doubts(self, solids: Sequence[Piece], told: bool) -> None:
        """Warns of the names and properties of solids that were not acted on."""
        if overruled := [piece for piece in solids if self.meanings[piece].overruled]:
            entries = self._entries(overruled, lambda piece, name: _same(role(name), self.meanings[piece].overruled))
            cause = "the options" if told else "their properties"
            self._warn(f"These are named like triggers, but {cause} made them solid: {_labels(overruled)}", entries)
        plainly = [piece for piece in solids if not self.meanings[piece].overruled]
        strange = {piece: self._strange_names(piece) for piece in plainly}
        strange = {piece: names for piece, names in strange.items() if names}
        if strange:
            entries = self._entries(strange, lambda piece, name: self._unlike(piece, name, strange[piece]))
            shown = listed(dict.fromkeys(quoted(name) for names in strange.values() for name in names))
            self._warn(f"These became plain solids, whatever their names or classes mean: {shown}", entries)
        known = (*FIELDS, *SOLID_PROPERTIES)
        if ignored := [name for piece in solids for name in piece.properties if plain(name) not in known]:
            entries = self._entries(solids, lambda piece, name: self._unlike(piece, name, flags(piece.properties)))
            shown = listed(map(quoted, dict.fromkeys(ignored)))
            self._warn(
                f"These properties of solids were ignored, since no field of a body has their name: {shown}", entries
            )

    def properties(self) -> None:
        """Warns of the properties about collision that were not obeyed."""
        owners: list[Layer | Piece] = [*(layer for layer in self.layers if layer.pieces), *self.meanings]
        for name, word in (pair for owner in owners for pair in collision_words(owner.properties).items()):
            if not role(word) and not says_one_way([word]) and word not in self.source.legend:
                sentence = (
                    "These properties are neither true nor false, and were ignored; legend takes their values: {}."
                )
                self.level.warn(sentence, f"{quoted(name)} = {quoted(word)}")
        for piece, meaning in self.meanings.items():
            if meaning.spared and not meaning.trigger:
                sentence = (
                    "Tiles that their tileset calls solid are not so in {}; name a layer in solid_layers to use it."
                )
                self.level.warn(sentence, self.homes[piece].label)

    def _warn(self, sentence: str, entries: Mapping[str, str]) -> None:
        advice = f"; say what they are, as in {legend_option(self.source, entries)}" if entries else "."
        self.level.warn(sentence + advice)

    def _describe(self, piece: Piece) -> LeftOut:
        name, kind, layer = (text[:LONGEST_NAME] for text in (piece.name, piece.kind, self.homes[piece].name))
        return {"name": name, "class": kind, "layer": layer, "rect": [float(number) for number in piece.rect]}

    def _strange_names(self, piece: Piece) -> list[str]:
        """Returns a solid's names that hint at another kind, and its class. An IntGrid value's name is no class."""
        understood = [name for name in piece.names if role(name) or says_one_way([name]) or hint(name) == "solid"]
        if understood or self.meanings[piece].one_way or any(shape.one_way for shape in piece.shapes):
            return []
        is_value = piece.number and not piece.is_object
        return [name for name in piece.names if hint(name) or (name == piece.kind and not is_value)]

    def _unlike(self, piece: Piece, name: str, names: Sequence[str]) -> str | None:
        """Returns the kind that `name` hints at, if it is among `names` and the solid is not of that kind already."""
        found = hint(name) if name in names else None
        return None if found in ("solid", PLAYER) or (found == "one_way" and self.meanings[piece].one_way) else found

    def _likely(self, piece: Piece, name: str, has_player: bool) -> str | None:
        """Returns the kind that a name of a left-out piece hints at, if the piece could be that."""
        found = None if called(piece, self.homes[piece]) == DECORATION else hint(name)
        if found == PLAYER:
            return None if has_player or not piece.is_object else found
        return None if found in ("solid", "one_way") and not (piece.is_object and piece.shapes) else found

    def _entries(
        self, pieces: Iterable[Piece], suggest: Callable[[Piece, str], str | None], otherwise: str | None = None
    ) -> dict[str, str]:
        """Returns legend entries for the pieces, under keys that mean nothing else in the level.

        `suggest` gives the kind for one of a piece's names, and `otherwise` is for a piece for which it gives none.
        """
        wanted: dict[Piece, tuple[list[str], str]] = {}
        for piece in pieces:
            layer = self.homes[piece]
            own = [piece.kind, *piece.names]
            names = [name for name in (*own, *flags(piece.properties), *layer_keys(layer)) if name]
            suggestions = ((name, suggest(piece, name)) for name in names)
            name, kind = next(((name, kind) for name, kind in suggestions if kind), ("", otherwise))
            if kind:
                first = [name, f"{layer.name}/{name}"] if name else [*filter(None, own), layer.name, layer.path]
                wanted[piece] = [*first, *reversed(own_keys(piece, layer))], kind
        if not wanted:
            return {}
        # For each key, the kinds wanted by all that answer to it; None for one that should stay as it is.
        kinds: dict[str, set[str | None]] = {}
        for layer in self.layers:
            outer = layer_keys(layer)
            for piece in layer.pieces:
                keys = own_keys(piece, layer)
                nearer = piece in wanted and wanted[piece][0][0] in keys  # then its layer's entry does not reach it
                for key in keys if nearer else keys + outer:
                    kinds.setdefault(key.casefold(), set()).add(wanted[piece][1] if piece in wanted else None)
        entries = {}
        for keys, kind in wanted.values():
            usable = [key for key in keys if len(key) <= LONGEST_NAME and kinds.get(key.casefold()) == {kind}]
            if usable:
                entries[usable[0]] = kind
        return dict(sorted(entries.items(), key=lambda entry: entry[1] == "empty")[:MOST_ENTRIES])


def _same(found: str | None, wanted: str | None) -> str | None:
    return found if found == wanted else None


def _labels(pieces: Iterable[Piece]) -> str:
    return listed(dict.fromkeys(piece.label for piece in pieces))


def _places(layer: Layer, unused: set[Piece]) -> Iterable[str]:
    """Yields the words for the tiles, and for the objects, that were left out of a layer."""
    for what, pieces in ("tiles", layer.tiles), ("objects", layer.objects):
        if left := [piece for piece in pieces if piece in unused]:
            own_names = [piece.name or piece.kind for piece in left]
            names = list(dict.fromkeys(quoted(name) for name in own_names if name))
            shown = [*names[:EXAMPLES], "..."] if len(names) > EXAMPLES else names
            examples = f" ({', '.join(shown)})" if names else ""
            yield f"{'some' if len(left) < len(pieces) else 'the'} {what} of {layer.label}{examples}"
