"""The handler that steps many worlds in one request, and the socket that belongs to no world."""

from collections.abc import Mapping

from fastapi import APIRouter

from sweptbox.definitions.steps import Step
from sweptbox.errors import SweptboxError
from sweptbox_client.wire import replies
from sweptbox_client.wire.codec import encode, join_results
from sweptbox_client.wire.errors import to_problem
from sweptbox_server.hosting.host import Context
from sweptbox_server.hosting.scheduler import Cost
from sweptbox_server.hosting.stepping import StepRequest
from sweptbox_server.messages.steps import ManySteps
from sweptbox_server.routes import examples, levels, worlds
from sweptbox_server.routes.openapi import example
from sweptbox_server.routes.operation import Operation
from sweptbox_server.routes.problems import report_failure
from sweptbox_server.routes.sockets import add_socket

router = APIRouter(prefix="/v1", tags=["steps"], route_class=Operation)


@router.post("/step", response_model=replies.StepsReply, openapi_extra=example({"worlds": {"demo": examples.STEP}}))
async def step(context: Context, fields: ManySteps) -> bytes:
    """Run many worlds forward. Each has a whole step of its own, and one that is refused leaves the others stepping."""
    context.worlds.limits.check("max_worlds", len(fields.worlds), "worlds")
    return join_results(await step_worlds(context, fields.steps), context.accept)


add_socket(router, "/socket", [*router.routes, *worlds.router.routes, *levels.router.routes])


async def step_worlds(context: Context, steps: Mapping[str, Step | SweptboxError]) -> dict[str, bytes]:
    """Returns each world's part of the reply, encoded."""
    valid = {id: step for id, step in steps.items() if type(step) is Step}
    growth = worlds.growth_bytes(context, sum([len(step.add) for step in valid.values()]))
    edit_cost = Cost.ORDINARY if context.cost is Cost.BULKY else Cost.LIGHT  # A step's own size is not known.
    outcomes = await StepRequest(context.worlds, context.accept, edit_cost, growth).step_many(valid)
    results = {}
    for id, step in steps.items():
        outcome = outcomes.get(id, step)
        if isinstance(outcome, bytes):
            results[id] = outcome
        elif isinstance(outcome, Exception):
            results[id] = encode_refusal(report_failure(outcome, "steps.step", id), context.accept)
    return results


def encode_refusal(error: SweptboxError, encoding: str) -> bytes:
    """Returns the part of the reply for a world that did not step."""
    return encode({"error": to_problem(error)}, encoding)
