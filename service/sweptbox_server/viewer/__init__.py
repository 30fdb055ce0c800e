"""Serves the viewer, the page at `/`.

Besides the files in `page/`, it serves the palette of `sweptbox.drawing` and reads the page's box of options, so that
the page has no copy of either. None of this holds data, so it needs no token: the page asks `/v1` for worlds, like any
other client. To read the page, start at `page/main.js`.
"""

import json
from importlib.resources import files

from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from sweptbox.drawing import palette
from sweptbox.errors import InvalidInput
from sweptbox_server.messages.text_options import LevelOptions, convert_texts, read_line

# Not guessed: some systems' tables call a script plain text, and browsers then refuse it.
MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
HEADERS = {
    # Only our own files run, no text can become markup, and no other site can frame the page to borrow a click.
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}
MAX_LINE_LENGTH = 16_000  # characters of options, which are read on the event loop


def routes() -> list[Route]:
    """Returns the viewer's routes. Its files are read now, so that no request ever names a path on disk."""
    contents = {file.name: file.read_bytes() for file in (files(__name__) / "page").iterdir() if file.is_file()}
    contents["palette.js"] = _palette_script().encode()
    contents["palette.css"] = _palette_style().encode()
    viewer_routes = [Route("/viewer/options", read_options)]
    for name, content in contents.items():
        if media_type := MEDIA_TYPES.get(name.rpartition(".")[2]):
            path = "/" if name == "index.html" else f"/viewer/{name}"
            viewer_routes.append(_file_route(path, content, media_type))
    return viewer_routes


def _file_route(path: str, content: bytes, media_type: str) -> Route:
    async def get(request: Request) -> Response:
        return Response(content, headers=HEADERS, media_type=media_type)

    return Route(path, get)


async def read_options(request: Request) -> Response:
    """Answers `?line=TEXT` with the level options in that text, as a JSON object. `load-level` validates them."""
    line = request.query_params.get("line", "")
    try:
        if len(line) > MAX_LINE_LENGTH:
            raise InvalidInput(f"the options are over {MAX_LINE_LENGTH:,} characters long; put them in a level file")
        options = convert_texts(read_line(line), LevelOptions)
    except InvalidInput as error:
        return Response(to_json({"detail": str(error)}), 422, HEADERS, "application/json")
    return Response(to_json(options, inf_nan_mode="strings"), 200, HEADERS, "application/json")


def _css_colour(colour: palette.Colour) -> str:
    return "#" + bytes(colour).hex()


def _palette_script() -> str:
    """Returns a JavaScript module that exports each constant of the palette under the same name."""
    exports: dict[str, str | dict[str, str]] = {}
    for name, value in vars(palette).items():
        if name.isupper() and isinstance(value, dict):
            exports[name] = {key: _css_colour(colour) for key, colour in value.items()}
        elif name.isupper():
            exports[name] = _css_colour(value)
    return "".join(f"export const {name} = {json.dumps(value)};\n" for name, value in exports.items())


def _palette_style() -> str:
    """Returns a style sheet with a variable for each single colour of the palette: `ONE_WAY` is `--one-way`."""
    variables = [
        f"  --{name.lower().replace('_', '-')}: {_css_colour(value)};\n"
        for name, value in vars(palette).items()
        if name.isupper() and isinstance(value, tuple)
    ]
    return ":root {\n" + "".join(variables) + "}\n"
