"""Chromium, for the web page. Set SCREENSHOTS to a folder to see each state."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect, sync_playwright

from tests.support.backing import program
from tests.support.server import eventually

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens pages, and fails the test on a console error or a request to anywhere else."""
    problems, contexts = [], []

    def open_page(server, path="/", refusals=(), **options):
        def check_message(message):
            # Chromium logs every 4xx answer, even one that the page expects.
            is_expected = any(str(each) in message.text for each in (404, *refusals))
            if message.type == "error" and not is_expected:
                problems.append(message.text)

        def check_request(request):
            if not request.url.startswith((server.url, "blob:", "data:")):
                problems.append(request.url)

        contexts.append(
            browser.new_context(**{"viewport": {"width": 1180, "height": 900}} | options)
        )
        page = contexts[-1].new_page()
        page.on("console", check_message)
        page.on("request", check_request)
        page.on("pageerror", problems.append)
        page.on("dialog", problems.append)
        page.goto(server.url + path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


def shoot(view, name):
    if folder := os.environ.get("SCREENSHOTS"):
        whole = {"full_page": True} if isinstance(view, Page) else {}
        view.screenshot(path=Path(folder, f"{name}.png"), **whole)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def choose_file(page, name, text, field="#file"):
    content = text.encode() if isinstance(text, str) else text
    page.set_input_files(field, {"name": name, "mimeType": "text/csv", "buffer": content})


def drop_file(page, name, text, on="main"):
    script = """([name, text]) => {
        const dropped = new DataTransfer();
        dropped.items.add(new File([text], name));
        return dropped;
    }"""
    page.dispatch_event(on, "drop", {"dataTransfer": page.evaluate_handle(script, [name, text])})


def wait_for_model(page, heading):
    expect(page.locator("#model-heading")).to_contain_text(heading)


@contextmanager
def delayed(page, pattern):
    """The server gets these requests at once, and the page its answers when the block ends."""
    held = []
    page.route(pattern, lambda route: held.append((route, route.fetch())))

    def arrived():
        eventually(lambda: page.wait_for_timeout(20) or held)

    yield arrived
    arrived()
    for route, response in held:
        route.fulfill(response=response)
    page.unroute(pattern)
    page.wait_for_timeout(500)


def run_curl(page, **variables):
    command, env = page.locator("#curl").text_content(), os.environ | variables | {"no_proxy": "*"}
    return json.loads(
        subprocess.check_output(["sh", "-c", command], env=env, stderr=subprocess.DEVNULL)
    )
