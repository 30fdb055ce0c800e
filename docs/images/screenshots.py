"""Takes the pictures of viewer.md: PYTHONPATH=tests python docs/images/screenshots.py. Needs Chromium."""

from pathlib import Path

from playwright.sync_api import expect

from browsers import chromium
from servers import serving

FOLDER = Path(__file__).parent


def play_to_goal(page, level, share):
    """Finds a way through a built-in level, and stops that share of the way along it."""
    page.locator("#builtins button", has_text=level).click()
    expect(page.locator("#title")).to_have_text(level)
    for name in "Pause", "Reset", "Find a way":
        page.get_by_role("button", name=name).click()
    goal = page.locator("#found button", has_text="goal")
    ticks = round(share * int(goal.inner_text().split()[-2]))
    goal.click()
    expect(page.locator("#mode")).to_contain_text("plan")
    page.keyboard.press("p")
    page.wait_for_timeout(500)
    for tick in range(int(page.locator("#clock").inner_text().split()[1]), ticks):
        page.keyboard.press("n")
        expect(page.locator("#clock")).to_contain_text(f"tick {tick + 1} ")


if __name__ == "__main__":
    expect.set_options(timeout=60_000)
    with serving() as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto(server.url)
        for level, share, zooms, name in ("cavern", 0.68, 2, "viewer.png"), ("keep", 0.9, 0, "viewer-3d.png"):
            play_to_goal(page, level, share)
            page.get_by_role("button", name="Fit").click()
            page.locator("#canvas").hover()
            for _ in range(zooms):
                page.mouse.wheel(0, -100)
            page.wait_for_timeout(1000)
            page.screenshot(path=FOLDER / name)
