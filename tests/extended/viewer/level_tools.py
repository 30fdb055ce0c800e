"""Small level files, and the parts of the page that load them."""

import json

from playwright.sync_api import expect

from servers import send

SOKOBAN = "######\n#@ $.#\n######"


def tiled(width, layer="walls", tileset='name="t" tilewidth="16" tileheight="16" tilecount="1" columns="1"'):
    """A floor so many tiles wide, with no player."""
    cells = ",".join("0" * 3 * width + "1" * width)
    return f"""<map orientation="orthogonal" width="{width}" height="4" tilewidth="16" tileheight="16">
    <tileset firstgid="1" {tileset}/>
    <layer name="{layer}" width="{width}" height="4"><data encoding="csv">{cells}</data></layer></map>"""


def ldtk(**widths):
    def level(name, width):
        grid = {"__type": "IntGrid", "__identifier": "Walls", "__cWid": width, "__cHei": 4, "__gridSize": 16}
        layer = grid | {"intGridCsv": [0] * 3 * width + [1] * width}
        return {"identifier": name, "pxWid": 16 * width, "pxHei": 64, "layerInstances": [layer]}

    return json.dumps({"jsonVersion": "1.5.3", "levels": [level(*item) for item in widths.items()]})


def box(page):
    return page.get_by_label("Level options")


def enter(page, line):
    box(page).fill(line)
    box(page).press("Enter")


def expect_level(page, id, facts):
    expect(page.locator("#title")).to_have_text(id)
    expect(page.locator("#report")).to_contain_text(facts)


def pick(page, name):
    page.locator("#level-list").get_by_role("button", name=name, exact=True).click()


def settings(url, id):
    return send(url, "GET", f"/v1/worlds/{id}").json["settings"]


def ids(client):
    return sorted(summary.id for summary in client.worlds())
