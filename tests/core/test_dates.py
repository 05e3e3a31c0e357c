from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linclf
from linclf import InputError, Recipe
from linclf.model.onnx_export import to_onnx
from linclf.tables.dates import parse_date, parse_iso_dates
from linclf.terms.date_parts import DatePart
from tests.support.tables import table
from tests.support.tensors import run_onnx

RANDOM = np.random.default_rng(0)
ROWS = 2_000
WHEN = pd.Series(
    pd.Timestamp("2021-01-01") + pd.to_timedelta(RANDOM.integers(0, 1_500_000, ROWS), "min")
)
NOISE, X = RANDOM.logistic(size=ROWS), RANDOM.normal(size=ROWS).round(3)
SPELLINGS = [
    "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %H:%M", "%d.%m.%Y %H:%M", "%d/%m/%y %H:%M",
    "%m/%d/%Y %I:%M %p", "%d %b %Y %H:%M", "%B %d, %Y at %I:%M%p", "%d-%b-%y %H:%M",
    "%a, %d %b %Y %H:%M:%S GMT", "%a %b %d %H:%M:%S %Y", "%Y年%m月%d日 %H:%M",
    "%Y%m%d%H%M%S", "%Y%m%dT%H%M%SZ", "%d/%b/%Y:%H:%M:%S +0000",
]  # fmt: skip


def labelled(score, **columns):
    return pd.DataFrame({"x": X, "when": WHEN, **columns, "y": (X + score + NOISE > 0) * 1})


def used(model):
    return [variable.name for variable in model.encoder.variables[len(model.features) :]]


@given(st.datetimes(datetime(1951, 1, 1), datetime(2049, 1, 1)), st.sampled_from(SPELLINGS))
def test_the_usual_spellings_are_read(moment, spelling):
    moment = moment.replace(second=0, microsecond=0, tzinfo=UTC)
    seconds = parse_date(moment.strftime(spelling), day_first=not spelling.startswith("%m"))
    assert seconds == moment.timestamp() == parse_iso_dates([moment.strftime(SPELLINGS[0])])[0]
    parts = [DatePart(part=x, inputs=[0]).of(seconds, 0) for x in ("hour", "weekday", "season")]
    assert parts[:2] == pytest.approx([moment.hour + moment.minute / 60, moment.weekday()])
    assert abs((parts[2] - moment.timetuple().tm_yday + 183) % 365 - 182) <= 1


@pytest.mark.parametrize(
    ("cell", "same"),
    [
        ("2024-03-01T01:30:00+02:00", "2024-02-29 23:30"),
        ("1. März 2024", "2024-03-01"),
        ("14 juillet 2024", "2024-07-14"),
        ("Mar 1st, 2024", "2024-03-01"),
        ("13/02/2024", "2024-02-13"),
    ],
)
def test_zones_and_other_languages(cell, same):
    assert parse_date(cell, False) == parse_date(same, False) < np.inf


@pytest.mark.parametrize("cell", ["2024-02-30", "1.2.3", "market 12", "may", "25:61", "12-34-56"])
def test_what_is_no_date(cell):
    assert parse_date(cell, False) == np.inf


@pytest.mark.parametrize("algorithm", ["logistic", "perceptron", "adaline_gd", "adaline_sgd"])
@pytest.mark.parametrize(
    ("part", "score"),
    [
        ("hour", 4 * (WHEN.dt.hour > 17) - 1),
        ("weekday", 4 * (WHEN.dt.day_of_week > 4) - 1),
        ("season", 4 * WHEN.dt.month.isin([6, 7, 8]) - 1),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_part_that_matters_is_used(algorithm, part, score):
    settings = {"average": True} if algorithm == "perceptron" else {}
    recipe = Recipe(target="y", algorithm=algorithm, hyperparameters=settings)
    model = linclf.train(frame := labelled(score), recipe)
    assert f"when ({part})" in used(model) and model.training.training_metrics.roc_auc > 0.83
    np.testing.assert_allclose(
        run_onnx(to_onnx(model), frame)["scores"][:, 0], model.decision_function(frame), atol=1e-9
    )


@pytest.mark.parametrize("terms", ["auto", "plain"])
def test_the_gap_between_two_dates_is_used(terms):
    days = RANDOM.integers(0, 60, ROWS)
    frame = labelled((days - 30) / 8, paid=WHEN + pd.to_timedelta(days, "D"))
    assert used(linclf.train(frame, Recipe(target="y", terms=terms))) == ["days from when to paid"]


@pytest.mark.parametrize("terms", ["auto", "plain"])
def test_time_is_used_only_if_it_helps_on_later_rows(terms):
    def model_of(score, **recipe):
        return linclf.train(labelled(score), Recipe(target="y", terms=terms, **recipe))

    assert "when (time)" in used(model_of((WHEN - WHEN.mean()).dt.days / 200))
    assert "when (time)" not in used(model_of(3 * WHEN.between("2022-11-01", "2023-04-10")))
    unhelped = model_of(0)
    assert unhelped.features == ["x"]
    assert [(c.name, c.reason) for c in unhelped.training.ignored_columns] == [("when", "date")]
    assert model_of(0, features=["when", "x"]).features == ["when", "x"]


def test_every_spelling_gives_the_same_model():
    frame = labelled(4 * (WHEN.dt.day_of_week > 4) - 1)
    model, seconds = (
        linclf.train(frame, Recipe(target="y")),
        (WHEN - pd.Timestamp(0)).dt.total_seconds(),
    )
    numbers = [seconds.astype(int), 1000 * seconds.astype(int), seconds / 86_400 + 25_569]
    for cells in [*(WHEN.dt.strftime(spelling) for spelling in SPELLINGS), *numbers]:
        spelled = frame.assign(when=cells)
        again = linclf.train(table(spelled.to_csv(index=False)), Recipe(target="y"))
        np.testing.assert_allclose(again.decision_function(spelled), model.decision_function(frame))
    for cells in numbers:
        np.testing.assert_allclose(
            model.decision_function(frame.assign(when=cells)), model.decision_function(frame)
        )


def test_an_unsettled_order_is_said_and_can_be_set():
    frame = labelled(4 * (WHEN.dt.day_of_week > 4) - 1)[WHEN.dt.day <= 12]
    content = frame.assign(when=frame["when"].dt.strftime("%d/%m/%Y")).to_csv(index=False)
    assert "`day_first`" in table(content).profile.warnings[0]
    settled = table(content, day_first=True)
    model = linclf.train(settled, Recipe(target="y"))
    assert settled.profile.warnings == [] and used(model) == ["when (weekday)"]
    assert model.predict([[0, "03/02/2024"], [0, "02/03/2023"]]).tolist() == [1, 0]


def test_a_cell_that_is_no_date_is_refused():
    model = linclf.train(labelled(4 * (WHEN.dt.day_of_week > 4) - 1), Recipe(target="y"))
    assert model.run([[0, None], [0, ""], [0, "2031-01-01"]]).warnings == []
    with pytest.raises(InputError, match=r"rows\[0\], column 'when': 'soon' is not a date"):
        model.predict([[0, "soon"]])
