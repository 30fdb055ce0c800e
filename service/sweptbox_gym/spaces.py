"""Turns our descriptions of spaces into Gymnasium's."""

from typing import Any

import numpy as np
from gymnasium import spaces

from sweptbox.definitions.spaces import AnySpace
from sweptbox.tasks.spaces import count_choices


class MaskableMultiDiscrete(spaces.MultiDiscrete):
    """A `MultiDiscrete` whose `sample` also takes a mask as trainers do: all the choices in one array."""

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if not isinstance(mask, np.ndarray):
            return super().sample(mask, probability)
        flat = spaces.MultiDiscrete(self.nvec.ravel(), self.dtype, self.np_random, self.start.ravel())
        return flat.sample(tuple(np.split(mask, flat.nvec.cumsum()[:-1])), probability).reshape(self.shape)


def gymnasium_space(space: AnySpace, is_masked: bool = False) -> spaces.Space[Any]:
    """Returns a new space of Gymnasium's. A `Dict` keeps the order of its keys."""
    if space.kind == "Dict":
        return spaces.Dict([(key, gymnasium_space(part, is_masked)) for key, part in space.spaces.items()])
    dtype: Any = np.dtype(space.dtype).type
    low, high = (np.broadcast_to(bound, space.shape).astype(dtype) for bound in space.bounds)
    match space.kind:
        case "Discrete":
            return spaces.Discrete(int(count_choices(space)), start=int(low))
        case "MultiDiscrete":
            kind = MaskableMultiDiscrete if is_masked else spaces.MultiDiscrete
            return kind(count_choices(space), dtype, start=low)
        case "MultiBinary":
            return spaces.MultiBinary(space.shape[0] if len(space.shape) == 1 else space.shape)
    return spaces.Box(low, high, space.shape, dtype)
