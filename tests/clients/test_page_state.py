"""The page shows, and trains, only what the server has and the user asked for."""

import re

import pytest
from playwright.sync_api import expect

from tests.core.test_deciding import loans
from tests.support.browser import (
    choose_file,
    delayed,
    drop_file,
    follow,
    press,
    run_curl,
    wait_for_model,
)
from tests.support.server import eventually, ok
from tests.support.tables import TEN_ROWS, customers


@pytest.fixture
def churn(server, name):
    server.upload(name, customers())
    server.train(name, name)
    return name


def field(page, name):
    return page.locator("#row-fields").get_by_label(name)


def train_again(page, server, name, number=2):
    press(page, "Train")
    eventually(
        lambda: (
            page.wait_for_timeout(50) or server.get(f"/models/{name}?version={number}").is_success
        )
    )
    return ok(server.get(f"/models/{name}?version={number}"))


def test_typed_cells_are_read_as_the_server_reads_them(visit, server, name):
    server.upload(name, TEN_ROWS)
    server.train(name, name, terms="plain")
    page = visit(server, f"/?model={name}&tab=predict")
    field(page, "x1").fill("0,7376")
    field(page, "x2").fill("")
    press(page, "Predict")
    expect(page.locator("#label")).to_have_text("0")
    expect(page.locator("#answer")).to_contain_text(
        re.compile(r"Then: 1 \d.*x2 = 2\.4\d+ \(filled in")
    )


def test_a_late_answer_is_dropped(visit, server, churn):
    page = visit(server, f"/?model={churn}&tab=predict")
    with delayed(page, "**/predict?*") as arrived:
        press(page, "Predict")
        arrived()
        field(page, "city").fill("a rare one")
    expect(page.locator("#answer")).to_be_empty()
    press(page, "Predict")
    expect(page.locator("#answer")).to_contain_text("not seen in training")

    page.goto(f"{server.url}/?table={churn}")
    page.get_by_text("Correct how it was read").click()
    with delayed(page, "**/options") as arrived:
        press(page, "Read again")
        arrived()
        follow(page, "Tables")
        follow(page, "example-iris")
    expect(page.locator("#preview")).to_contain_text("sepal_length")


def test_a_promotion_from_elsewhere_is_noticed_and_wipes_no_typing(visit, server, churn):
    page = visit(server, f"/?model={churn}&tab=predict")
    field(page, "age").fill("77")
    server.train(churn, churn, algorithm="perceptron")
    wait_for_model(page, "version 2 live")
    expect(field(page, "age")).to_have_value("77")
    press(page, "Predict")
    expect(page.locator("#label")).to_have_text(run_curl(page)["labels"][0])
    page.goto(f"{server.url}/?model={churn}&version=1&tab=predict")
    wait_for_model(page, "version 1 not live")
    expect(page.locator("#curl")).to_contain_text("version=1")


def long_recipe(visit, server, name):
    ok(server.post(f"/jobs/{server.start_long_job(name, dataset=name)}/cancel"))
    page = visit(server, f"/?table={name}", refusals=[422, "ERR_INTERNET_DISCONNECTED"])
    page.select_option("#algorithm", "perceptron")
    page.get_by_text("Hyperparameters").click()
    page.fill("[name=epochs]", "1000000")
    return page


def test_a_run_s_progress_and_cancel_always_come_back(visit, server, name):
    press(page := long_recipe(visit, server, name), "Train")
    expect(page.locator("#job-status")).to_contain_text("Epoch")
    page.reload()
    page.context.set_offline(True)
    page.context.set_offline(False)
    expect(page.locator("#job-status")).to_contain_text("Epoch")
    page.context.set_offline(True)
    expect(page.locator("#offline")).to_be_visible()
    page.context.set_offline(False)
    drop_file(page, "bad.csv", 'a,b\n1,"2\n')
    expect(page.locator("#data-error")).to_be_in_viewport()
    curve = page.locator("#job-chart polyline")
    expect(curve).not_to_have_attribute("points", curve.get_attribute("points"))
    follow(page, "Models")
    page.locator("#active .running", has_text=name).get_by_role("button", name="Cancel").click()
    eventually(lambda: ok(server.get(f"/jobs?model={name}&status=cancelled"))["total"] == 2)


def test_cancel_works_before_the_first_answer(visit, server, name):
    page = long_recipe(visit, server, name)
    with delayed(page, "**/train?*") as arrived:
        press(page, "Train")
        arrived()
        page.locator("#recipe").get_by_role("button", name="Cancel").click()
    expect(page.locator("#job-status")).to_contain_text("Cancelled")


def test_reading_again_keeps_the_recipe_and_a_marker_its_comma(visit, server, name):
    server.upload(name, "a;b;y;z\n" + "0;1,5;p;u\n-999,0;2,5;q;v\n4;0;q;u\n" * 9)
    server.train(f"{name}-m", name, "y", exclude=["z"])
    page = visit(server, f"/?table={name}&model={name}-m&version=1")
    page.get_by_text("Correct how it was read").click()
    page.fill("[name=missing]", "-999,0")
    press(page, "Read again")
    expect(page.locator("#preview th").first).to_contain_text("9 missing")
    assert ok(server.get(f"/datasets/{name}"))["options"]["missing"] == ["-999,0"]
    version = train_again(page, server, f"{name}-m")
    assert (version["target"], version["features"]) == ("y", ["a", "b"])


def test_another_target_under_a_live_name_gets_a_question(visit, server, churn):
    page = visit(server, f"/?table={churn}")
    page.select_option("#target", "plan")
    press(page, "Train")
    expect(page.locator("#train-error")).to_contain_text("predicts “churn”")
    page.get_by_role("button", name="No, name this one").click()
    expect(page.locator("#model")).to_contain_text("Predicts “plan”")
    assert ok(server.get(f"/models/{churn}"))["version"] == 1


def test_another_algorithm_gets_its_own_defaults_and_no_unasked_job(visit, server, churn):
    server.train(churn, churn, algorithm="adaline_sgd")
    page = visit(server, f"/?model={churn}")
    follow(page, "Train again")
    page.select_option("#algorithm", "logistic")
    version = train_again(page, server, churn, 3)
    settings = version["hyperparameters"]
    assert (version["terms"], settings["l2"], settings["batch_size"]) == ("auto", None, None)
    follow(page, "Open the model")
    expect(page.locator("#model")).not_to_contain_text("learning rate")
    assert not ok(server.get("/jobs?kind=cross_validation&status=running"))["total"]


def test_a_reopened_recipe_is_the_same_or_says_what_changed(visit, server, name):
    rows = [f"{at % 7};{at % 5};{at % 3};{['0,5', '1,5', '2,5'][at % 7 % 3]}" for at in range(90)]
    server.upload(name, "\n".join(["a;b;c;y", *rows]))
    recipe = {"classes": [2.5, 0.5], "hyperparameters": {"class_weight": {"0,5": 3.0}}}
    first = server.train(name, name, "y", categorical=["c"], **recipe)
    server.upload(name, "\n".join(["a;b;y", *(re.sub(r";\d;(?=\d,)", ";", row) for row in rows)]))
    page = visit(server, f"/?table={name}&model={name}&version=1")
    expect(page.locator("#recipe-notes")).to_contain_text("no longer has “c”")
    second = train_again(page, server, name)
    assert (second["classes"], second["features"]) == ([2.5, 0.5], ["a", "b"])
    assert second["hyperparameters"]["class_weight"] == first["hyperparameters"]["class_weight"]


def test_a_version_keeps_its_own_figure_and_warning_when_its_table_is_replaced(visit, server, name):
    server.upload(name, loans(400).to_csv(index=False))
    folds = server.train(name, name, features=["d"], folds=4)["cross_validation"]
    server.upload(name, TEN_ROWS)
    page = visit(server, f"/?model={name}")
    expect(page.locator("#figures div").first).to_contain_text(f"{folds['accuracy']:.1%}")
    expect(page.locator("#model-warnings")).to_contain_text("no better than always predicting")


def test_a_refused_file_is_read_again_with_options_or_once_mended(visit, server, name, tmp_path):
    page, path = visit(server, refusals=[422]), tmp_path / f"{name}.csv"
    path.write_text("a\tb\n1,234\tx\n5,678\ty\n")
    page.set_input_files("#file", path)
    expect(page.locator("#data-error")).to_contain_text("Set “Decimal” to")
    page.select_option("[name=decimal]", ",")
    path.write_text("a\tb\n1,234\tmended\n5,678\ty\n")
    with page.expect_file_chooser() as chooser:
        press(page, "Read again")
    chooser.value.set_files(path)
    expect(page.locator("#preview tbody tr").first).to_have_text("1.234mended")


def test_under_a_name_in_use_both_tables_can_be_kept(visit, server):
    server.upload("twice", TEN_ROWS)
    choose_file(page := visit(server, refusals=[409]), "twice.csv", customers())
    expect(page.locator("#data-error")).not_to_contain_text("PUT")
    press(page, "Keep both, as twice-2")
    expect(page.locator("#dataset h2")).to_have_text("twice-2")
    assert ok(server.get("/datasets/twice"))["rows"] == 10


def test_curves_fall_to_zero_keep_their_colour_and_rows_come_once(visit, server, name):
    server.upload(name, TEN_ROWS)
    settings = {"epochs": 3, "learning_rate": 0.1, "shuffle": False, "standardize": False}
    server.train(name, name, algorithm="perceptron", hyperparameters=settings)
    assert ok(server.get(f"/models/{name}/cost-history"))["costs"][-1] == 0
    page = visit(server, f"/?model={name}&tab=versions")
    page.check("#log-axis")
    expect(page.locator("#versions-chart")).to_contain_text("logarithmic")
    heights = [float(dot.get_attribute("cy")) for dot in page.locator("circle").all()]
    assert heights[-1] > heights[0] + 50
    exported = server.get(f"/models/{name}/export").content
    for _ in range(22):
        ok(server.post(f"/models/{name}/import?promote=false", content=exported))
    page.get_by_label("Show the curve of version 23").check()
    expect(page.locator(".legend .series-0")).to_have_text("● version 1")
    ok(server.post(f"/models/{name}/import?promote=false", content=exported))
    press(page, "Show older")
    expect(page.locator("#versions tbody a")).to_have_text([str(at) for at in range(24, 0, -1)])


def test_a_model_that_fails_to_load_leaves_no_form_but_a_way_on(visit, server, churn):
    server.train(f"{churn}2")
    page = visit(server, f"/?model={churn}&tab=predict", refusals=[400])
    expect(field(page, "age")).to_be_visible()
    page.route(pattern := f"**/models/{churn}2?*", lambda route: route.fulfill(status=400))
    follow(page, "Models")
    follow(page, f"{churn}2")
    follow(page, "Predict")
    expect(page.locator("#model-error")).to_contain_text("400")
    expect(page.locator("#row-form")).to_have_count(0)
    page.unroute(pattern)
    press(page, "Try again")
    expect(field(page, "petal_width")).to_be_visible()


def test_a_file_dropped_on_a_model_is_scored_with_reading_options(visit, server, churn):
    page = visit(server, f"/?model={churn}&tab=predict", refusals=[422])
    text = "age,spend,plan,city,note\nunknowable,5,pro,Lyon,=1+1\n"
    drop_file(page, "dropped-here.csv", text, on="label.button")
    expect(page.locator("#score-error")).to_contain_text("unknowable")
    page.fill("[name=missing]", "unknowable")
    with page.expect_download() as download:
        press(page, "Read again")
    assert "prediction" in download.value.path().read_text()
    expect(page.locator("#score-warnings")).to_contain_text("before 1 cell")
    assert server.get("/datasets/dropped-here").status_code == 404
