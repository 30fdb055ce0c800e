"""Reports what a Tiled or LDtk level left out or may have misread, with a legend that would mend it."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from sweptbox.definitions.levels import LeftOut, LevelSource
from sweptbox.levels.advice import legend_option
from sweptbox.levels.description import LONGEST_NAME, join_names, quote
from sweptbox.levels.readers.fields import EditorFields
from sweptbox.levels.readers.layers import Layer, LayerElement
from sweptbox.levels.readers.meanings import Meaning, combined_role, layer_keys, own_keys
from sweptbox.levels.readers.vocabulary import (
    BODY_FIELDS,
    DECORATION,
    SOLID_PROPERTIES,
    collision_words,
    guess_kind,
    normalise,
    role_of,
    says_one_way,
    true_properties,
)
from sweptbox.levels.spawns import PLAYER

MAX_OBJECTS = 10_000
MAX_ENTRIES = 50
EXAMPLES = 5


class LayerReview:
    """Warns of what became of a level's elements. `meanings` lacks the players, and what the legend names."""

    def __init__(
        self,
        layers: Sequence[Layer],
        meanings: Mapping[LayerElement, Meaning],
        source: LevelSource,
        editor: EditorFields,
    ) -> None:
        self.layers = layers
        self.meanings = meanings
        self.source = source
        self.editor = editor
        self.level = editor.level
        self.layer_of = {element: layer for layer in layers for element in layer.elements}

    def warn_of_left_out(self, elements: Sequence[LayerElement], has_player: bool) -> None:
        """Warns of elements that became nothing, and lists the objects among them in the report."""
        objects = [element for element in elements if element.is_object]
        self.level.list_left_out = lambda: [self._describe(element) for element in objects[:MAX_OBJECTS]]
        if len(objects) > MAX_OBJECTS:
            self.level.warn(f"The report lists only {MAX_OBJECTS:,} of the {len(objects):,} objects left out.")
        if not elements:
            return
        unused = set(elements)
        entries = self._entries(elements, lambda element, name: self._likely(element, name, has_player), "empty")
        self.level.suggested |= entries
        places = join_names(place for layer in self.layers for place in _describe_left_out(layer, unused))
        self._warn(f"These are neither solids, triggers nor the player, and were left out: {places}", entries)

    def warn_of_solids(self, solids: Sequence[LayerElement], explicit: bool) -> None:
        """Warns of the names and properties of solids that were not acted on."""
        if overruled := [element for element in solids if self.meanings[element].overruled]:
            entries = self._entries(
                overruled, lambda element, name: _if_equal(role_of(name), self.meanings[element].overruled)
            )
            cause = "the options" if explicit else "their properties"
            self._warn(f"These are named like triggers, but {cause} made them solid: {_labels(overruled)}", entries)
        plainly = [element for element in solids if not self.meanings[element].overruled]
        strange = {element: self._strange_names(element) for element in plainly}
        strange = {element: names for element, names in strange.items() if names}
        if strange:
            entries = self._entries(strange, lambda element, name: self._unlike(element, name, strange[element]))
            shown = join_names(dict.fromkeys(quote(name) for names in strange.values() for name in names))
            self._warn(f"These became plain solids, whatever their names or classes mean: {shown}", entries)
        known = (*BODY_FIELDS, *SOLID_PROPERTIES)
        if ignored := [name for element in solids for name in element.properties if normalise(name) not in known]:
            entries = self._entries(
                solids, lambda element, name: self._unlike(element, name, true_properties(element.properties))
            )
            shown = join_names(map(quote, dict.fromkeys(ignored)))
            self._warn(
                f"These properties of solids were ignored, since no field of a body has their name: {shown}", entries
            )

    def warn_of_properties(self) -> None:
        """Warns of the properties about collision that were not obeyed."""
        owners: list[Layer | LayerElement] = [*(layer for layer in self.layers if layer.elements), *self.meanings]
        for name, word in (pair for owner in owners for pair in collision_words(owner.properties).items()):
            if not role_of(word) and not says_one_way([word]) and word not in self.source.legend:
                sentence = (
                    "These properties are neither true nor false, and were ignored; legend takes their values: {}."
                )
                self.level.warn(sentence, f"{quote(name)} = {quote(word)}")
        for element, meaning in self.meanings.items():
            if meaning.spared and not meaning.trigger:
                sentence = (
                    "Tiles that their tileset calls solid are not so in {}; name a layer in solid_layers to use it."
                )
                self.level.warn(sentence, self.layer_of[element].label)

    def _warn(self, sentence: str, entries: Mapping[str, str]) -> None:
        advice = f"; say what they are, as in {legend_option(self.source, entries)}" if entries else "."
        self.level.warn(sentence + advice)

    def _describe(self, element: LayerElement) -> LeftOut:
        name, kind, layer = (text[:LONGEST_NAME] for text in (element.name, element.kind, self.layer_of[element].name))
        rect = [float(number) for number in element.rect]
        return {"name": name, "class": kind, "layer": layer, "rect": rect, "fields": self.editor.data(element)}

    def _strange_names(self, element: LayerElement) -> list[str]:
        """Returns a solid's names that hint at another kind, and its class. An IntGrid value's name is no class."""
        understood = [
            name for name in element.names if role_of(name) or says_one_way([name]) or guess_kind(name) == "solid"
        ]
        if understood or self.meanings[element].one_way or any(shape.one_way for shape in element.shapes):
            return []
        is_value = element.number and not element.is_object
        return [name for name in element.names if guess_kind(name) or (name == element.kind and not is_value)]

    def _unlike(self, element: LayerElement, name: str, names: Sequence[str]) -> str | None:
        """Returns the kind that `name` hints at, if it is among `names` and the solid is not of that kind already."""
        found = guess_kind(name) if name in names else None
        return None if found in ("solid", PLAYER) or (found == "one_way" and self.meanings[element].one_way) else found

    def _likely(self, element: LayerElement, name: str, has_player: bool) -> str | None:
        """Returns the kind that a name of a left-out element hints at, if the element could be that."""
        found = None if combined_role(element, self.layer_of[element]) == DECORATION else guess_kind(name)
        if found == PLAYER:
            return None if has_player or not element.is_object else found
        return None if found in ("solid", "one_way") and not (element.is_object and element.shapes) else found

    def _entries(
        self,
        elements: Iterable[LayerElement],
        suggest: Callable[[LayerElement, str], str | None],
        otherwise: str | None = None,
    ) -> dict[str, str]:
        """Returns legend entries for the elements, under keys that mean nothing else in the level.

        `suggest` gives the kind for one of an element's names, and `otherwise` is for when it gives none.
        """
        wanted: dict[LayerElement, tuple[list[str], str]] = {}
        for element in elements:
            layer = self.layer_of[element]
            own = [element.kind, *element.names]
            names = [name for name in (*own, *true_properties(element.properties), *layer_keys(layer)) if name]
            suggestions = ((name, suggest(element, name)) for name in names)
            name, kind = next(((name, kind) for name, kind in suggestions if kind), ("", otherwise))
            if kind:
                first = [name, f"{layer.name}/{name}"] if name else [*filter(None, own), layer.name, layer.path]
                wanted[element] = [*first, *reversed(own_keys(element, layer))], kind
        if not wanted:
            return {}
        # For each key, the kinds wanted by all that answer to it; None for one that should stay as it is.
        kinds: dict[str, set[str | None]] = {}
        for layer in self.layers:
            outer = layer_keys(layer)
            for element in layer.elements:
                keys = own_keys(element, layer)
                nearer = element in wanted and wanted[element][0][0] in keys  # which hides its layer's entry
                for key in keys if nearer else keys + outer:
                    kinds.setdefault(key.casefold(), set()).add(wanted[element][1] if element in wanted else None)
        entries = {}
        for keys, kind in wanted.values():
            usable = [key for key in keys if len(key) <= LONGEST_NAME and kinds.get(key.casefold()) == {kind}]
            if usable:
                entries[usable[0]] = kind
        return dict(sorted(entries.items(), key=lambda entry: entry[1] == "empty")[:MAX_ENTRIES])


def _if_equal(found: str | None, wanted: str | None) -> str | None:
    return found if found == wanted else None


def _labels(elements: Iterable[LayerElement]) -> str:
    return join_names(dict.fromkeys(element.label for element in elements))


def _describe_left_out(layer: Layer, unused: set[LayerElement]) -> Iterable[str]:
    """Yields the words for the tiles, and for the objects, that were left out of a layer."""
    for what, elements in ("tiles", layer.tiles), ("objects", layer.objects):
        if left := [element for element in elements if element in unused]:
            own_names = [element.name or element.kind for element in left]
            names = list(dict.fromkeys(quote(name) for name in own_names if name))
            shown = [*names[:EXAMPLES], "..."] if len(names) > EXAMPLES else names
            examples = f" ({', '.join(shown)})" if names else ""
            yield f"{'some' if len(left) < len(elements) else 'the'} {what} of {layer.label}{examples}"
