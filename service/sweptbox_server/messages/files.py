"""Files inside messages."""

import base64
from typing import Annotated, Any

from pydantic import BeforeValidator

from sweptbox.definitions.values import Definition


def _from_base64(value: Any) -> Any:
    try:
        return base64.b64decode(value, validate=True) if isinstance(value, str) else value
    except ValueError:
        raise ValueError("give bytes: binary in MessagePack, or base64 text in JSON") from None


Bytes = Annotated[bytes, BeforeValidator(_from_base64)]


class SnapshotUpload(Definition):
    """The bytes of a snapshot."""

    data: Bytes
