import io
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import jsonschema_rs
import pytest
from matplotlib.image import imread

from tests.support.server import ok, refused
from tests.support.tables import TEN_ROWS, customers

FLOWER = [[5.1, 3.5, 1.4, 0.2]]
PLOTS = ["cost", "decision-regions", "confusion", "weights"]


def test_promote_roll_back_and_delete(either, name):
    def live():
        return either.predict(name, FLOWER)["version"]

    path = f"/models/{name}"
    assert not either.train(name, promote=False)["live"]
    refused(either.get(path), 404, "no_live_version")
    either.train(name)
    either.train(name, promote=False)
    assert (live(), either.predict(name, FLOWER, version=3)["version"]) == (2, 3)
    for version in (3, 1):
        assert ok(either.put(f"{path}/live", json={"version": version}))["live"]
        assert live() == version
    refused(either.put(f"{path}/live", json={"version": 9}), 404, "version_not_found")
    refused(either.delete(f"{path}/versions/1"), 409, "version_is_live")
    assert either.delete(f"{path}/versions/3").status_code == 204
    refused(
        either.post(f"{path}/predict?version=3", json={"rows": FLOWER}), 404, "version_not_found"
    )
    assert either.train(name)["version"] == 4
    listed = ok(either.get(f"{path}/versions"))["items"]
    assert [(v["version"], v["live"]) for v in listed] == [(4, True), (2, False), (1, False)]


def test_a_name_made_again_never_serves_the_old_model(either, name):
    either.train(name)
    either.predict(name, FLOWER)
    assert either.delete(f"/models/{name}").status_code == 204
    refused(either.post(f"/models/{name}/predict", json={"rows": FLOWER}), 404, "model_not_found")
    assert name not in [model["name"] for model in ok(either.get("/models?limit=1000"))["items"]]
    either.upload(name, TEN_ROWS)
    either.train(name, name)
    assert either.predict(name, [[8, 2]]) == {
        "model": name, "version": 2, "labels": [1], "warnings": [],
    }  # fmt: skip


def test_an_imported_export_is_the_same_model(either, name):
    either.upload(name, customers())
    original = either.train(name, name)
    exported = either.get(f"/models/{name}/export").content
    copy = f"{name[:50]}-copy"
    for form in ({"content": exported}, {"files": {"file": exported}}):
        imported = ok(either.post(f"/models/{copy}/import", **form))
        same = original.keys() - {"name", "version", "source", "created_at"}
        assert {key: imported[key] for key in same} == {key: original[key] for key in same}
    rows = [[30, 900.5, "pro", "Lyon"]]
    scores = [either.predict(model, rows, include="scores")["scores"] for model in (name, copy)]
    assert scores[0] == scores[1]
    for plot in PLOTS:
        assert either.get(f"/models/{copy}/plots/{plot}").status_code == 200
    for junk in (b"", TEN_ROWS, exported[:-30]):
        refused(either.post(f"/models/{copy}/import", content=junk), 422, "invalid_model")


def test_the_input_description_validates_rows_and_its_example_predicts(server, name):
    server.upload(name, customers())
    server.train(name, name)
    schema = ok(server.get(f"/models/{name}/schema"))
    validator, (example,) = jsonschema_rs.validator_for(schema), schema["examples"]
    assert validator.is_valid(example) and validator.is_valid(example | {"age": None})
    assert not validator.is_valid(example | {"age": "old"}) and not validator.is_valid({"age": 1})
    assert server.predict(name, [example], strict=True)["labels"][0] in schema["x-classes"]


@pytest.fixture(scope="module")
def drawn(server):
    """A model with awkward names, whose dataset is gone."""
    text = customers().replace("yes", "好瓜 $x_1$").replace("age,", "<b>年龄</b>,")
    server.upload("drawn", text)
    server.train("drawn", "drawn", algorithm="perceptron")
    server.train("drawn", "drawn")
    server.delete("/datasets/drawn")
    return "/models/drawn/plots"


@pytest.mark.parametrize("plot", [*PLOTS, "cost?log=true&versions=1,2", "decision-regions?x=plan"])
def test_plots_draw_in_both_formats(server, drawn, plot):
    png = server.get(f"{drawn}/{plot}")
    assert png.headers["content-type"] == "image/png"
    assert imread(io.BytesIO(png.content)).std() > 0.05
    svg = server.get(f"{drawn}/{plot}{'&' if '?' in plot else '?'}format=svg")
    assert ElementTree.fromstring(svg.content).tag.endswith("svg")


def test_simultaneous_plots_do_not_disturb_each_other_or_prediction(server, drawn):
    paths = [f"{drawn}/{plot}" for plot in PLOTS] + ["/datasets/example-iris/plots/scatter"]
    alone = [server.get(path).content for path in paths]
    with ThreadPoolExecutor(10) as pool:
        together = pool.map(lambda path: server.get(path).content, paths * 2)
        assert server.predict("drawn", [[70, 0, "pro", "Lyon"]])["labels"] == ["no"]
        assert list(together) == alone * 2


def test_a_wrong_plot_request_is_explained(server, drawn):
    refused(server.get(f"{drawn}/decision-regions?x=plam"), 422, "unknown_column", "'plan'")
    refused(server.get(f"{drawn}/cost?versions=1,7"), 404, "version_not_found", "7")
    refused(server.get(f"{drawn}/cost?format=gif"), 422, "invalid_request", "svg")
    refused(server.get("/datasets/example-iris/plots/scatter?x=9"), 422, "unknown_column")


def test_an_update_cannot_bring_a_deleted_model_back(server, name):
    server.train(name, algorithm="adaline_gd", features=[0, 2])
    body = {"dataset": "example-iris", "epochs": 300_000}
    job = ok(server.post(f"/models/{name}/update?version=1&wait=0", json=body))
    server.wait_for_costs(job["id"])
    assert server.delete(f"/models/{name}").status_code == 204
    successor = server.train(name)
    assert server.job(job["id"], wait=100)["status"] == "cancelled"
    assert server.predict(name, FLOWER)["version"] == successor["version"]
