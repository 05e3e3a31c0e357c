"""Tables that outgrow the memory, which here is made small."""

import io

import numpy as np
import pandas as pd
import pytest

import linclf
from linclf import Recipe
from linclf.limits import Limits
from linclf.model import npz
from linclf.tables.profile import ReadOptions
from linclf.tables.reader import read_path

ROWS, SMALL = 150_000, Limits(memory_bytes=12 << 20)


def orders(rows, seed=0):
    random = np.random.default_rng(seed)
    x, shop = random.normal(size=(rows, 3)).round(4), random.integers(40, size=rows)
    day = pd.Timestamp("2022-01-01") + pd.to_timedelta(random.integers(700, size=rows), "D")
    score = x[:, 0] + np.sin(2 * x[:, 1]) + shop % 3 - 1 + (day.day_of_week > 4) + x[:, 0] * x[:, 2]
    frame = pd.DataFrame(x, columns=list("abc")).mask(random.random((rows, 3)) < 0.02)
    frame = frame.assign(shop=[f"s{at}" for at in shop], day=day, size=random.integers(1, 4, rows))
    return frame.assign(y=np.where(score + random.logistic(size=rows) > 0, "yes", "no"))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """Sorted by class, which would undo a sample of the first rows, or learning by batch."""
    frame = orders(ROWS).sort_values("y")
    frame.insert(0, "n", np.arange(ROWS) + 1)
    frame.iloc[-5, frame.columns.get_loc("shop")] = "once"
    frame.to_csv(found := tmp_path_factory.mktemp("large") / "orders.csv", index=False)
    return found


def test_the_profile_is_that_of_all_the_rows(path):
    sample, whole = (read_path(path, ReadOptions(), x) for x in (SMALL, Limits()))
    assert len(sample.data) == sample.whole.sampled_rows < ROWS / 2 and sample.all_rows == ROWS
    for ours, theirs in zip(sample.whole.columns, whole.profile.columns, strict=True):
        ours, theirs = (x.model_dump() for x in (ours, theirs))
        counts = [sorted(entry["count"] for entry in x.pop("values")) for x in (ours, theirs)]
        if theirs["distinct"] > 1_000:
            del ours["distinct"], theirs["distinct"]
        rounded = {name: pytest.approx(theirs[name]) for name in ("mean", "std") if theirs[name]}
        assert ours == theirs | rounded and counts[0] == counts[1]


@pytest.mark.parametrize(
    "recipe",
    [
        {},
        {"weight": "size"},
        {
            "folds": 3,
            "threshold": {"maximize": "f1"},
            "hyperparameters": {"validation_fraction": 0.1},
        },
        {"terms": "plain", "weight": "size"},
        {"algorithm": "adaline_sgd", "hyperparameters": {"epochs": 3}},
    ],
    ids=str,
)
def test_it_learns_from_every_row_and_is_as_accurate_as_in_memory(path, recipe):
    test, recipe = orders(40_000, seed=1), Recipe(target="y", **recipe)
    streamed, whole = (linclf.train(path, recipe, limits=x) for x in (SMALL, Limits()))
    assert streamed.training.rows_learned == ROWS and "n" not in streamed.features
    assert any("come from a sample" in warning for warning in streamed.training.warnings)
    ours, theirs = (linclf.evaluate(model, test) for model in (streamed, whole))
    assert ours.roc_auc == pytest.approx(theirs.roc_auc, abs=0.002)
    assert ours.log_loss == pytest.approx(theirs.log_loss, abs=0.004)
    stored = npz.read(io.BytesIO(npz.to_bytes(streamed, with_sample=True)))
    assert linclf.evaluate(stored, path).rows_trained_on == ROWS
    assert linclf.drift(stored, test).status == "ok"


def test_a_rare_class_and_a_late_word_among_numbers_survive_the_sample(path, tmp_path):
    lines = path.read_text().splitlines()
    lines[-9] = lines[-9].replace("yes", "maybe")
    lines[-7] = "9,oops," + lines[-7].split(",", 2)[2]
    (odd := tmp_path / "odd.csv").write_text("\n".join(lines))
    model = linclf.train(odd, Recipe(target="y", exclude=["n"]), limits=SMALL)
    assert model.classes == ["maybe", "no", "yes"] and model.training.rows_learned == ROWS
    assert any("word" in warning for warning in model.training.warnings)


def test_what_can_never_fit_is_refused(path):
    tiny, model = Limits(memory_bytes=4 << 20), linclf.train(orders(500), Recipe(target="y"))
    for work in (
        lambda: linclf.train(path, Recipe(target="y", algorithm="perceptron"), limits=tiny),
        lambda: linclf.update(model, path, limits=SMALL),
    ):
        with pytest.raises(linclf.InputError) as refusal:
            work()
        assert refusal.value.code == "table_too_large"
