import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.image import imread

import linclf
from linclf import Recipe
from linclf.plots import canvas, cost, regions, summaries
from tests.support.tables import blobs


def trained(labels, features=2, scale=1.0):
    X, y = blobs(90, features, len(labels), seed=3)
    data = pd.DataFrame(X * scale + 5 * scale).add_prefix("f").assign(y=np.array(labels)[y])
    return data, linclf.train(data, Recipe(target="y"))


@pytest.mark.parametrize("scale", [1e-6, 1e9])
def test_regions_are_the_models_own_decisions_in_original_units(scale):
    data, model = trained(["a", "b", "c"], scale=scale)
    regions.draw_regions(axes := Figure().add_subplot(), model, "m", None, None)
    (image,) = axes.images
    left, right, bottom, top = image.get_extent()
    steps = (np.arange(0, 500, 25) + 0.5) / 500
    grid = [[left + x * (right - left), bottom + y * (top - bottom)] for y in steps for x in steps]
    tints = [
        np.array(to_rgb(canvas.colour("abc".index(x)))) / 4 + 0.75 for x in model.predict(grid)
    ]
    assert image.get_array().shape == (500, 500, 3)
    np.testing.assert_allclose(image.get_array()[::25, ::25].reshape(-1, 3), tints)
    for at, points in enumerate(axes.collections):
        np.testing.assert_allclose(points.get_offsets(), data[data.y == "abc"[at]][["f0", "f1"]])
        assert tuple(points.get_facecolor()[0][:3]) == to_rgb(canvas.colour(at))


def test_a_slice_goes_through_the_features_that_matter_most():
    data, _ = trained(["a", "b"], features=5)
    model = linclf.train(
        data.assign(y=data.f1 - data.f3 > (data.f1 - data.f3).median()), Recipe(target="y")
    )
    regions.draw_regions(axes := Figure().add_subplot(), model, "m", None, None)
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("f1", "f3")
    assert "3 other features" in axes.figure.get_supxlabel()


def test_chinese_labels_have_glyphs():
    def picture(labels):
        metrics = trained(labels)[1].training.training_metrics
        return imread(io.BytesIO(canvas.render(summaries.draw_confusion, "png", metrics, "m")))

    # Missing glyphs would all be the same box.
    assert (picture(["坏瓜", "好瓜"]) != picture(["男人", "西人"])).any()


def test_labels_stay_text():
    _, model = trained([r"$\frac{$", "<script>--></script>", "_hidden\x01"])
    svg = canvas.render(regions.draw_regions, "svg", model, "$m$", None, None)
    assert not [node for node in ElementTree.fromstring(svg).iter() if "script" in node.tag]
    assert rb"$\frac{$" in svg and b"_hidden" in svg


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("costs", [[0.0], [3, 1, 0, 0], [50, 1e30, 1e300], [1e-300, 1e-310]])
def test_any_cost_history_draws(costs, log):
    curves = {"a": np.array(costs, float)}
    assert canvas.render(cost.draw_costs, "png", curves, "t", "cost", log).startswith(b"\x89PNG")


def test_a_long_history_keeps_its_spikes():
    costs = np.ones(100_000)
    costs[54_321] = 9
    cost.draw_costs(axes := Figure().add_subplot(), {"a": costs}, "t", "cost", False)
    epochs, shown = axes.lines[0].get_data()
    assert len(shown) < 2500 and epochs[shown.argmax()] == 54_322
