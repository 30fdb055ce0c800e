"""Character grids."""

import re
from collections import Counter
from collections.abc import Sequence

from sweptbox.definitions.levels import Kind, LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.levels.advice import legend_option
from sweptbox.levels.description import NAMES_SHOWN, Description, Stamp, listed, quoted
from sweptbox.levels.readers.characters import SPACES, given_legend, lay_out
from sweptbox.levels.readers.documents import Document
from sweptbox.levels.readers.legend import ready_made, tile_size

DEFAULT_LEGEND: dict[str, Kind] = {
    "#": "solid",
    " ": "empty",
    ".": "empty",
    "P": "player",
    "=": "one_way",
    "/": "slope_up",
    "\\": "slope_down",
    "o": "coin",
    "^": "hazard",
    "G": "goal",
}
# What other games' characters often are, for a suggested legend: those that occur once, and then any.
SINGLE_HINTS: dict[Kind, str] = {"player": "@pAS1M", "goal": "XEFD"}
HINTS: dict[Kind, str] = {"one_way": "-_", "ladder": "H", "water": "~", "coin": "$*", "enemy": "eE"}
SAMPLE = 4000
# Signs at the start of a text that it was not meant as it is read.
DOUBTS = {
    r"\A\s*\Z": "The text is empty, or starts with a great deal of white space.",
    r"\A\n\s*\S": "The text starts with a blank line, which counts as row 0.",
    r"\A[-\d]++(?:[ |]++[-\d]++)++[-\d\s|]*+\Z": 'If these are integers between spaces or bars, set format to "csv".',
    r'"\w+"\s*:|<map\s': "This was read as a character grid; if it is JSON or XML, remove what comes before that.",
    r"\A\s*+type\s++\w++\s++(?:height|width)\s": 'If this is a MovingAI map, set format to "movingai".',
}


def read(document: Document, source: LevelSource, limits: Limits) -> Description:
    level = Description("ascii")
    legend = {key: ready_made(kind, tile_size(source)) for key, kind in DEFAULT_LEGEND.items()}
    legend |= given_legend(document, source, limits)
    legend = dict.fromkeys(SPACES, legend[" "]) | legend
    blanks = "".join(key for key in f" \t{SPACES}" if legend.get(key, Stamp()) == Stamp())
    rows = [row.rstrip(blanks) for row in document.text.rstrip(blanks + "\n").split("\n")]
    counts = lay_out(rows, legend, level, document, source, limits)

    unknown = [key for key, _ in counts.most_common() if key not in legend]
    level.suggested = _suggest(unknown[:NAMES_SHOWN], counts, rows, legend)
    if unknown:
        names = listed(f"{quoted(key)} x {counts[key]}" for key in unknown)
        option = legend_option(source, level.suggested)
        level.warn(f"Characters that are not in the legend were left empty: {names}; say what they are, as in {option}")
    for key in sorted(counts) if unknown else ():
        if key not in source.legend and key != "#" and legend.get(key, Stamp()) != Stamp():
            sentence = "If the level has a legend of its own, give it: the default one read {}."
            level.warn(sentence, f"{quoted(key)} as {DEFAULT_LEGEND.get(key)}")
    if "$" in unknown and "#" in counts and {"@", "+"}.intersection(unknown):
        level.warn('If this is a Sokoban level, set format to "sokoban".')
    for sign, doubt in DOUBTS.items():
        if re.search(sign, document.text[:SAMPLE]):
            level.warn(doubt)
    example = level.suggested or {next(iter(dict(counts.most_common(1))), "#"): "solid"}
    level.advice = f"say what its commonest characters are, as in {legend_option(source, example)}"
    return level


def _suggest(unknown: list[str], counts: Counter[str], rows: Sequence[str], legend: dict[str, Stamp]) -> dict[str, str]:
    """A likely kind for each unknown character. If nothing is solid, the commonest on the last row would be."""
    kinds: dict[str, str] = {}
    if unknown and not any(legend[key].shapes for key in counts if key in legend):
        kinds[max(unknown, key=rows[-1].count)] = "solid"
    for kind, keys in SINGLE_HINTS.items():
        marked = [key for key in counts if any(actor.stem == kind for actor in legend.get(key, Stamp()).actors)]
        single = [key for key in keys if key in unknown and key not in kinds and counts[key] == 1]
        if single and not marked:
            kinds[single[0]] = kind
        elif single and kind == "goal" and marked == ["G"] and counts["G"] > 2:
            kinds |= {single[0]: kind, "G": "coin"}  # so many are gems or gold
    for key in unknown:
        kinds.setdefault(key, next((kind for kind, keys in HINTS.items() if key in keys), "empty"))
    return kinds
