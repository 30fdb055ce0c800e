"""Remembers the templates of a scene's latest bodies, since a game adds the same bullet again and again."""

from typing import Any

from sweptbox.definitions.settings import Settings
from sweptbox.simulation.encoding import encode_template
from sweptbox.simulation.layers import LayerBits
from sweptbox.simulation.templates import Template

TEMPLATES_KEPT = 32
RECORDS_KEPT = 6
NO_RECORD = (None, None, None)


class RecentTemplates:
    """Small templates that later bodies can share, and the encoded records of a few."""

    def __init__(self) -> None:
        self._templates: dict[Template, Template] = {}
        self._records: dict[int, tuple[Template, LayerBits, Any]] = {}  # by the identity of the template

    def share(self, template: Template) -> Template:
        """Returns an equal template that a recent body has, or else this one."""
        if len(self._templates) > TEMPLATES_KEPT:
            self._templates.clear()
        return self._templates.setdefault(template, template)

    def record_of(self, template: Template, settings: Settings, layers: LayerBits) -> Any:
        """Returns a template's `BodyRecord`, which later calls may give again. Only its vectors may be written."""
        known, known_layers, record = self._records.get(id(template), NO_RECORD)
        if known is template and known_layers is layers:
            return record
        if len(self._records) > RECORDS_KEPT:
            self._records.clear()
        record = encode_template(template, settings, layers)
        if not template.large_bytes:  # no other body shares a large one
            self._records[id(template)] = template, layers, record
        return record
