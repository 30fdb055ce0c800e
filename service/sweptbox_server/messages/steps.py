"""The request that steps many worlds, in which a faulty step is refused by itself."""

from typing import Annotated, Any

from pydantic import StrictStr, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from sweptbox.definitions.limits import Limits
from sweptbox.definitions.steps import Step
from sweptbox.definitions.values import Definition
from sweptbox.errors import InvalidInput, SweptboxError, describe_error
from sweptbox_server.messages.prevalidation import FEW_ITEMS, prevalidate


def _step_or_refusal(fields: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    if isinstance(fields, SweptboxError):  # from `prevalidate_steps`
        return fields
    try:
        return validate(fields)
    except ValidationError as error:
        return InvalidInput(describe_error(error))


class ManySteps(Definition):
    """A step for each of many worlds."""

    worlds: dict[StrictStr, Annotated[Step, WrapValidator(_step_or_refusal)]]
    """For each world's id, what its own `step` takes."""

    @property
    def steps(self) -> dict[str, Step | SweptboxError]:
        """Each world's step, or what is wrong with that."""
        return dict(self.worlds)


def prevalidate_steps(content: Any, limits: Limits) -> None:
    """Checks a large request as `prevalidate` does, but puts the refusal of a step with long lists in its place."""
    worlds = content.get("worlds") if isinstance(content, dict) else None
    if not isinstance(worlds, dict):
        return
    limits.check("max_worlds", len(worlds), "worlds")
    for id, fields in worlds.items():
        parts = fields.items() if isinstance(fields, dict) else ()
        if any(name != "inputs" and isinstance(part, list | dict) and len(part) > FEW_ITEMS for name, part in parts):
            try:
                prevalidate(Step, fields, limits)
            except SweptboxError as error:
                worlds[id] = error.with_traceback(None)
