"""The web page and Swagger UI, in Chromium. Set SCREENSHOTS to a folder to see each state."""

import csv
import io
import json
import os
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect, sync_playwright

import linclf
from tests.support.backing import program
from tests.support.server import ok
from tests.support.tables import customers, public

expect.set_options(timeout=60_000)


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
            if message.type == "error" and not any(
                f"status of {s}" in message.text for s in refusals
            ):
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


def choose_file(page, name, text):
    expect(page.locator("#dataset-picker")).to_contain_text("example-iris")
    page.set_input_files("#file", {"name": name, "mimeType": "text/csv", "buffer": text.encode()})


def wait_for_model(page, heading):
    expect(page.locator("#model-heading")).to_contain_text(heading)
    expect(page.locator("#figures")).to_contain_text("Cross-validated accuracy")
    expect(page.locator("figure img")).to_have_count(4)


def run_curl(page, **variables):
    command = page.locator("#curl").text_content()
    env = os.environ | variables | {"no_proxy": "*"}
    return json.loads(
        subprocess.check_output(["sh", "-c", command], env=env, stderr=subprocess.DEVNULL)
    )


def test_the_whole_journey_on_telco(visit, server, tmp_path):
    path, page = public("Telco-Customer-Churn.csv"), visit(server)
    shoot(page, "empty")
    choose_file(page, path.name, path.read_bytes().decode())
    expect(page.locator("#dataset-summary")).to_contain_text("7,043 rows and 21 columns")
    expect(page.locator("#target")).to_have_value("Churn")
    expect(page.locator("#features input[value=customerID]")).not_to_be_checked()
    page.fill("#model-name", "telco")
    shoot(page, "dataset")
    press(page, "Train")
    wait_for_model(page, "telco, version 1 live")
    expect(page.locator("#figures div").nth(0)).to_contain_text("80.")
    expect(page.locator("#figures div").nth(1)).to_have_text("73.5%Majority baseline")

    page.select_option("#algorithm", "perceptron")
    press(page, "Train")
    wait_for_model(page, "version 2 live")
    page.get_by_label("Show the curve of version 1").check()
    expect(page.locator("#versions-chart polyline")).to_have_count(2)
    press(page, "Roll back")
    wait_for_model(page, "version 1 live")
    assert ok(server.get("/models/telco"))["version"] == 1
    page.reload()
    wait_for_model(page, "telco, version 1 live")

    page.locator("#row-fields").get_by_label("tenure").fill("1")
    page.locator("#row-fields").get_by_label("tenure").press("Enter")
    expect(page.locator(".reasons")).to_contain_text("tenure = 1")
    assert run_curl(page)["labels"] == [page.locator("#label").text_content()]
    shoot(page, "model")
    shoot(page.locator("#model"), "page")
    with page.expect_download() as download:
        page.set_input_files("#score-file", path)
    scored = linclf.read_table(download.value.path())
    with page.expect_download() as download:
        press(page, "Export .npz")
    assert linclf.load(download.value.path()).predict(scored).tolist() == list(scored["prediction"])


def test_the_tutorial_by_keyboard_on_a_dark_phone_and_a_diverging_run(visit, server):
    phone = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}
    page = visit(server, refusals=[422], **phone)
    expect(page.locator("#dataset-picker")).to_contain_text("example-iris")
    while page.evaluate("document.activeElement.id") != "tutorial":
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#start")).to_be_focused()
    page.keyboard.press("Enter")
    wait_for_model(page, "iris-tutorial, version 1")
    assert ok(server.get("/models/iris-tutorial/cost-history"))["costs"][0] == 50
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    shoot(page, "phone")

    page.set_viewport_size({"width": 1180, "height": 900})
    page.select_option("[name=standardize]", "no")
    press(page, "Train")
    expect(page.locator("#train-error")).to_contain_text("diverged at epoch 2")
    expect(page.locator("#job-chart circle")).not_to_have_count(0)
    shoot(page, "diverged")
    page.locator("#train-error button").click()
    wait_for_model(page, "version 2 live")


def test_the_curve_grows_and_a_run_can_be_cancelled(visit, server, name):
    ok(server.post(f"/jobs/{server.start_long_job(name)}/cancel"))
    page = visit(server)
    page.select_option("#dataset-picker", "long")
    page.select_option("#algorithm", "perceptron")
    page.get_by_text("Hyperparameters").click()
    page.fill("[name=epochs]", "1000000")
    press(page, "Train")
    expect(page.locator("#job-status")).to_contain_text("Epoch")
    curve = page.locator("#job-chart polyline")
    expect(curve).not_to_have_attribute("points", curve.get_attribute("points"))
    shoot(page, "training")
    press(page, "Cancel")
    expect(page.locator("#job-status")).to_contain_text("Cancelled")


def test_a_refused_file_is_explained_and_can_be_read_again(visit, server):
    page = visit(server, refusals=[422])
    choose_file(page, "doubtful.csv", "a\tb\n1,234\tx\n5,678\ty\n")
    expect(page.locator("#data-error")).to_contain_text("could mark decimals or thousands")
    page.select_option("[name=decimal]", ",")
    shoot(page, "refused")
    press(page, "Read again")
    expect(page.locator("#preview")).to_contain_text("1.234")
    page.select_option("[name=decimal]", ".")
    press(page, "Read again")
    expect(page.locator("#preview")).to_contain_text("1234")


def test_behind_a_prefix_and_a_key_users_text_stays_text(visit, servers):
    server = servers(api_key="open sesame", root_path="/ml")
    page = visit(server, "/ml", refusals=[401])
    for key in ("wrong", "open sesame"):
        expect(page.locator("#key-dialog")).to_be_visible()
        shoot(page, "key")
        page.fill("#key", key)
        with page.expect_response(lambda response: "/ml/" in response.url):
            page.keyboard.press("Enter")
        if key == "wrong":
            expect(page.locator("#key-reason")).to_contain_text("not the server's")

    column, label = "<img src=x onerror=alert(1)>", 'it\'s "yes" $(echo no) `echo no`'
    swaps = {"age": column, "yes": label, "no": f"<b>{label}", "basic": label}
    rows = [[swaps.get(cell, cell) for cell in row] for row in csv.reader(io.StringIO(customers()))]
    csv.writer(text := io.StringIO()).writerows(rows)
    choose_file(page, "odd.csv", text.getvalue())
    expect(page.locator("#preview")).to_contain_text(column)
    press(page, "Train")
    wait_for_model(page, "odd, version 1")
    page.locator("#row-fields").get_by_label(column).fill("18")
    page.locator("#row-fields").get_by_label("plan").select_option(label=label)
    press(page, "Predict")
    expect(page.locator("#label")).to_have_text(label)
    expect(page.locator("main img:not(figure img), main b")).to_have_count(0)
    assert "sesame" not in page.locator("#curl").text_content()
    answer = run_curl(page, LINCLF_API_KEY="open sesame")
    assert (answer["labels"], answer["warnings"]) == ([label], [])
    shoot(page, "text")


def test_swagger_ui_uploads_trains_and_predicts_with_no_internet(visit, servers):
    page = visit(servers(), "/docs")
    for operation, expected in (
        ("datasets-upload_dataset", '"rows": 300'),
        ("training-train", '"succeeded"'),
        ("prediction-predict", "Iris-setosa"),
    ):
        block = page.locator(f"#operations-{operation}")
        block.locator(".opblock-summary-control").click()
        if operation.startswith("datasets"):
            file = {"name": "c.csv", "mimeType": "text/csv", "buffer": customers().encode()}
            block.locator("input[type=file]").set_input_files(file)
        block.get_by_role("button", name="Execute").click()
        expect(block.locator(".live-responses-table")).to_contain_text(expected)
    shoot(page, "swagger")
