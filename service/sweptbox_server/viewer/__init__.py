"""The page at `/`. It holds no data, so it needs no token: it asks `/v1` for everything, like any other client."""

from importlib.resources import files

from starlette.responses import Response
from starlette.routing import Route

# Not guessed: some systems' tables call a script plain text, and browsers then refuse it.
MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
HEADERS = {
    # Only our own files run, no text can become markup, and no other site can frame the page to borrow a click.
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}


class Asset:
    def __init__(self, content: bytes, media_type: str) -> None:
        self._content = content
        self._media_type = media_type

    async def get(self, request: object) -> Response:
        return Response(self._content, headers=HEADERS, media_type=self._media_type)


def routes() -> list[Route]:
    """A route for each file of the page. They are read now, so that no request ever names a path on disk."""
    return [
        Route("/" if file.name == "index.html" else f"/viewer/{file.name}", Asset(file.read_bytes(), media_type).get)
        for file in (files(__name__) / "page").iterdir()
        if (media_type := MEDIA_TYPES.get(file.name.rpartition(".")[2]))
    ]
