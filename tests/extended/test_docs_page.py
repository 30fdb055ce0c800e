"""`/docs` in real Chromium."""

import json

from browsers import chromium


def test_the_page_needs_no_network_and_sends_only_what_was_typed(server):
    with chromium() as browser:
        page = browser.new_page()
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(server.url + "/docs")
        operation = page.locator(".opblock", has_text="/load-level")
        operation.locator(".opblock-summary-control").click()
        operation.get_by_role("button", name="Try it out").click()
        operation.locator("textarea.body-param__text").fill(json.dumps({"source": "##", "tile_size": 10}))
        with page.expect_response(lambda response: "/load-level" in response.url) as answered:
            operation.get_by_role("button", name="Execute").click()
        assert answered.value.url == server.url + "/v1/worlds/demo/load-level"
        assert answered.value.json()["level"]["bounds"] == [0, 0, 20, 10]
        assert all(url.startswith((server.url, "data:", "blob:")) for url in requested), requested
    assert server.send("DELETE", "/v1/worlds/demo").status == 204
