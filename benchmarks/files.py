"""Large files

linclf works over HTTP, with curl, and syncs the dataset and the model to disk. The script uses
polars and scikit-learn in a process that has already imported them.
"""

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import data
from benchmarks.measure import RATIO_HEADER, race, report_times
from benchmarks.servers import linclf_server, send, size_of, to_live_model

HEADER = RATIO_HEADER
_ROWS = 300_000
_SCORE = "/models/model/predict-csv"


def end_to_end(folder):
    path = data.saved(data.numbers(_ROWS), folder / "table.csv")
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())

    def train_script():
        frame = pl.read_csv(path)
        pipeline.fit(frame.drop("label").to_numpy(), (frame["label"] == "yes").to_numpy())

    def score_script():
        frame = pl.read_csv(path)
        is_yes = pl.Series(pipeline.predict(frame.drop("label").to_numpy()))
        labels = pl.when(is_yes).then(pl.lit("yes")).otherwise(pl.lit("no"))
        frame.with_columns(prediction=labels).write_csv(folder / "theirs.csv")

    with linclf_server(folder) as server:
        times = race(lambda: to_live_model(server, path, terms="plain"), train_script)
        report_times(f"{size_of(path)} to a live plain model", *times, "script")
        times = race(lambda: to_live_model(server, path, as_form=True, terms="plain"), train_script)
        report_times("The same, sent as a form", *times, "script")
        times = race(lambda: send(server, "POST", _SCORE, path, folder / "ours.csv"), score_script)
        ours, theirs = (pl.read_csv(folder / x)["prediction"] for x in ("ours.csv", "theirs.csv"))
        assert (ours == theirs).mean() > 0.999
        report_times("`predict-csv` on that file", *times, "script")


def _variants(frame, folder):
    noted = frame.assign(note=np.where(np.arange(_ROWS) % 50, "none", "one two"))
    text = data.saved(noted, folder / "clean.csv").read_bytes()
    header, empty = text[: text.index(b"\n")], b"," * frame.shape[1]
    for name, ending in (
        ("with empty rows", b"\n" + empty),
        ("with stray separators", b","),
        ("with repeats of the header", b"\n" + header),
    ):
        lines = text.split(b"\n")
        lines[1_000::1_000] = [line + ending for line in lines[1_000::1_000]]
        yield name, b"\n".join(lines)
    yield "with quoted newlines", text.replace(b"one two", b'"one\ntwo"')
    yield "with decimal commas", text.replace(b",", b";").replace(b".", b",")
    yield "as Parquet", noted.to_parquet()


def messy(folder):
    clean, other = folder / "clean.csv", folder / "other"
    with linclf_server(folder) as server:
        for name, content in _variants(data.numbers(_ROWS), folder):
            other.write_bytes(content)
            for work, job in (
                ("To a live model", lambda x: to_live_model(server, x, terms="plain")),
                ("Scoring", lambda x: send(server, "POST", _SCORE, x)),
            ):
                times = race(lambda job=job: job(other), lambda job=job: job(clean))
                report_times(f"{work}, {name}", *times, "linclf on the clean CSV")


PARTS = [end_to_end, messy]
