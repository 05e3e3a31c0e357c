"""Each view of the web page, and Swagger UI."""

import csv
import io
import re

from playwright.sync_api import expect

import linclf
from tests.core.test_deciding import loans
from tests.core.test_drift import applications
from tests.support.backing import Nginx
from tests.support.browser import (
    choose_file,
    follow,
    press,
    run_curl,
    shoot,
    wait_for_model,
)
from tests.support.formats import FORMATS
from tests.support.server import eventually, ok
from tests.support.tables import customers, messages, public

PHONE = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}


def test_the_whole_journey_on_telco(visit, server):
    path, page = public("Telco-Customer-Churn.csv"), visit(server)
    choose_file(page, path.name, path.read_bytes())
    expect(page.locator("#dataset-summary")).to_contain_text("7,043 rows and 21 columns")
    expect(page.locator("#target")).to_have_value("Churn")
    expect(page.locator("#features input[value=customerID]")).not_to_be_checked()
    page.fill("#model-name", "telco")
    shoot(page, "dataset")
    press(page, "Train")
    wait_for_model(page, "telco, version 1 live")
    expect(page.locator("#figures div").nth(0)).to_have_text(re.compile(r"80\.\d%Cross-validated"))
    expect(page.locator("#figures div").nth(1)).to_have_text("73.5%Majority baseline")
    expect(page.locator("figure img")).to_have_count(4)
    shoot(page, "page")
    with page.expect_download() as exported:
        press(page, "Export .npz")

    follow(page, "Train again")
    page.select_option("#algorithm", "perceptron")
    press(page, "Train")
    expect(page.locator("#job-warnings")).to_contain_text("no probabilities")
    follow(page, "Open the model")
    follow(page, "Versions")
    page.get_by_label("Show the curve of version 1").check()
    expect(page.locator("#versions-chart polyline")).to_have_count(2)
    press(page, "Roll back")
    wait_for_model(page, "version 1 live")
    shoot(page, "versions")
    follow(page, "Predict")
    page.reload()
    page.locator("#row-fields").get_by_label("tenure").fill("1")
    page.locator("#row-fields").get_by_label("tenure").press("Enter")
    expect(page.locator(".reasons")).to_contain_text("tenure = 1")
    assert run_curl(page)["labels"] == [page.locator("#label").text_content()]
    shoot(page, "predict")
    with page.expect_download() as download:
        page.set_input_files("#score-file", path)
    scored = linclf.read_table(download.value.path())
    assert linclf.load(exported.value.path()).predict(scored).tolist() == list(scored["prediction"])


def test_the_tutorial_by_keyboard_and_a_diverging_run(visit, server):
    page = visit(server, refusals=[422])
    expect(page.locator("#table-list")).to_contain_text("example-iris")
    while page.evaluate("document.activeElement.id") != "tutorial":
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#start")).to_be_focused()
    page.keyboard.press("Enter")
    wait_for_model(page, "iris-tutorial, version 1")
    assert ok(server.get("/models/iris-tutorial/cost-history"))["costs"][0] == 50
    follow(page, "Train again")
    page.get_by_text("Hyperparameters").click()
    page.select_option("[name=standardize]", "no")
    press(page, "Train")
    expect(page.locator("#job-error")).to_contain_text("diverged at epoch 2")
    expect(page.locator("#job-chart circle")).not_to_have_count(0)
    page.locator("#job-error button").click()
    wait_for_model(page, "version 2 live")


def test_a_workbook_a_column_s_kind_a_split_and_a_deletion(visit, server, name):
    page, frame = visit(server), loans(300).assign(shop=lambda x: x.index % 40)
    choose_file(page, f"{name}.xlsx", FORMATS["xlsx"](frame))
    expect(page.locator("#dataset-summary")).to_contain_text("xlsx, sheet “Sheet1”")
    page.get_by_label("Kind of shop").select_option("category")
    eventually(lambda: ok(server.get(f"/datasets/{name}"))["columns"][-1]["kind"] == "category")
    page.get_by_text("Splits, threshold").click()
    page.select_option("#group_by", "shop")
    page.select_option("#order_by", "d")
    press(page, "Train")
    wait_for_model(page, "version 1 live")
    version = ok(server.get(f"/models/{name}"))
    assert (version["group_by"], version["order_by"]) == ("shop", "d")
    follow(page, "Train again")
    press(page, "Delete the table")
    press(page, "Yes, delete it")
    expect(page.locator("#table-list")).not_to_contain_text(name)


def test_a_threshold_is_chosen_by_its_cost_and_versions_are_compared(visit, server, name):
    server.upload(name, loans(1_000).to_csv(index=False))
    server.upload(f"{name}2", loans(800, seed=1).to_csv(index=False))
    server.train(name, name, features=["a"], folds=3)
    page = visit(server, f"/?model={name}&tab=threshold")
    page.get_by_label("Cost of a miss").fill("5")
    press(page, "Find the cheapest")
    table = ok(server.get(f"/models/{name}"))["cross_validation"]["thresholds"]
    best = min(table, key=lambda row: row["false_positives"] + 5 * row["false_negatives"])
    expect(page.locator("#threshold-figures")).to_contain_text(f"caught: {best['true_positives']},")
    page.get_by_role("slider").press("ArrowRight")
    press(page, "Use this threshold")
    wait_for_model(page, "version 2 live")
    shoot(page, "threshold")
    assert (
        ok(server.get(f"/models/{name}"))["threshold"] == table[table.index(best) + 1]["threshold"]
    )

    server.train(name, name, promote=False)
    follow(page, "Versions")
    expect(page.locator("#versions tbody tr").first).to_contain_text("not measured")
    page.select_option("#judge-on", f"{name}2")
    page.get_by_role("button", name="Compare with live").first.click()
    expect(page.locator("#judged")).to_contain_text("Version 3 is better.")
    page.get_by_role("button", name="Evaluate").first.click()
    expect(page.locator("#versions tbody tr").first).to_contain_text(f"on {name}2")
    press(page, "Promote")
    expect(page.locator("#changes")).to_contain_text("rows now need")


def test_drift_is_marked_in_the_list_and_explained(visit, server, name):
    server.upload(name, applications(2_000).to_csv(index=False))
    server.train(name, name)
    server.predict(name, applications(300, seed=1).assign(amount=None).to_dict("records"))
    page = visit(server, "/?view=models")
    expect(page.locator("#model-list tr", has_text=name)).to_contain_text("drifted")
    follow(page, name)
    follow(page, "Drift ⚠")
    expect(page.locator("#drift-list tbody tr").first).to_contain_text("It is blank in 100%")
    expect(page.locator("#plot-drift img")).to_be_visible()
    shoot(page, "drift-view")
    page.select_option("#drift-source", f"dataset {name}")
    expect(page.locator("#drift-figures")).to_contain_text("No drift")


def test_text_and_dates_in_the_form_and_the_strongest_words(visit, server, name):
    frame = messages(300).assign(day=lambda x: [f"2024-03-{1 + at % 28:02}" for at in x.index])
    server.upload(name, frame.to_csv(index=False))
    server.train(name, name, "y", features=["note", "day"])
    page = visit(server, f"/?model={name}", refusals=[422])
    expect(page.locator("#words tr", has_text="spam")).to_contain_text("prize")
    follow(page, "Predict")
    page.locator("#row-fields textarea").fill("claim your cash prize")
    page.get_by_label("day", exact=True).fill("soon")
    press(page, "Predict")
    expect(page.locator("#predict-error")).to_contain_text("not a date")
    page.get_by_label("day", exact=True).fill("2024-04-01")
    press(page, "Predict")
    expect(page.locator("#label")).to_have_text("spam")


def test_every_view_fits_a_dark_phone(visit, server):
    server.upload("phone", customers())
    job = ok(
        server.post("/models/phone/train", json={"dataset": "phone", "target": "churn", "folds": 3})
    )
    server.post("/models/phone/predict-csv", content=customers(seed=1))
    marks = {"": "#table-list", "table=phone": "#start", "view=models": "#model-list"}
    marks |= {"view=jobs": "#job-list", f"job={job['id']}": "#job-chart svg"}
    tabs = {"overview": "#plot-decision-regions img", "predict": "#curl", "threshold": "#slider"}
    tabs |= {"versions": "#versions-chart svg", "drift": "#plot-drift img"}
    marks |= {f"model=phone&tab={tab}": mark for tab, mark in tabs.items()}
    page = visit(server, **PHONE)
    for at, (query, mark) in enumerate(marks.items()):
        page.goto(f"{server.url}/?{query}")
        expect(page.locator(mark)).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, query
        shoot(page, f"phone-{at}")


def test_behind_nginx_a_prefix_and_a_key_users_text_stays_text(visit, servers, tmp_path):
    server = servers(api_key="open sesame", root_path="/ml")
    with Nginx(
        tmp_path, server.url, "client_max_body_size 0; proxy_request_buffering off;"
    ) as proxy:
        page = visit(proxy, "/ml", refusals=[401])
        expect(page.locator("#key-dialog")).to_be_visible()
        page.keyboard.press("Escape")
        press(page, "Enter the key")
        page.fill("#key", "wrong")
        page.keyboard.press("Enter")
        expect(page.locator("#key-reason")).to_contain_text("not the server's")
        page.fill("#key", "open sesame")
        page.keyboard.press("Enter")

        column, label = "<img src=x onerror=alert(1)>", 'it\'s "yes" $(echo no) `echo no`'
        swaps = {"age": column, "yes": label, "no": f"<b>{label}", "basic": label}
        rows = [[swaps.get(x, x) for x in row] for row in csv.reader(io.StringIO(customers(100)))]
        csv.writer(text := io.StringIO()).writerows(rows)
        choose_file(page, "odd.csv", text.getvalue())
        expect(page.locator("#preview")).to_contain_text(column)
        press(page, "Train")
        wait_for_model(page, "odd, version 1")
        follow(page, "Predict")
        page.locator("#row-fields").get_by_label(column).fill("18")
        page.locator("#row-fields").get_by_label("plan").fill(label)
        press(page, "Predict")
        expect(page.locator("#label")).to_have_text(label)
        expect(page.locator("main img:not(figure img), main b")).to_have_count(0)
        assert "sesame" not in page.locator("#curl").text_content()
        answer = run_curl(page, LINCLF_API_KEY="open sesame")
        assert (answer["labels"], answer["warnings"]) == ([label], [])
        page.close()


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
