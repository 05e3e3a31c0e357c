"""linclf's default model and a peer, fitted in turn on the same folds of a table."""

import json
import pickle
import statistics
import subprocess
import time
import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import linclf
from benchmarks.environments import PROGRAMS, programs_of
from tests.support.tables import PUBLIC

_ONE_FOLD_ROWS = 8_000


@dataclass
class Problem:
    name: str
    X: pd.DataFrame
    y: np.ndarray
    dates: tuple = ()
    held_rows: int | None = None  # the last rows, in place of folds

    @cached_property
    def held_out(self):
        rows = len(self.y)
        if self.held_rows:
            return [np.arange(rows) >= rows - self.held_rows]
        fold = np.random.RandomState(0).permutation(rows) % 4
        return [fold == at for at in range(1 if rows >= _ONE_FOLD_ROWS else 4)]

    def linclf(self, **recipe):
        results = []
        for held in self.held_out:
            table = self.X[~held].assign(**{"(label)": self.y[~held]})
            started = time.perf_counter()
            with warnings.catch_warnings(action="ignore"):
                self.model = linclf.train(table, linclf.Recipe(target="(label)", **recipe))
            results.append(
                (time.perf_counter() - started, self.model.run(self.X[held]).probabilities)
            )
        return self._figures(results)

    def peer(self, name, folder, *to_score):
        X, path = (
            self.X.assign(**{name: pd.to_datetime(self.X[name]) for name in self.dates}),
            folder / "folds",
        )
        path.write_bytes(
            pickle.dumps([(X[~held], self.y[~held], X[held]) for held in self.held_out])
        )
        command = [
            programs_of("lightgbm") / "python",
            "-Wignore",
            PROGRAMS / "learners.py",
            name,
            path,
        ]
        subprocess.run([*command, *to_score], check=True)
        return self._figures(pickle.loads(path.with_suffix(".out").read_bytes()))

    def _figures(self, results):
        """Accuracy, ROC AUC and log loss as means over the folds, and the median seconds."""
        by_fold = []
        for held, (_, shares) in zip(self.held_out, results, strict=True):
            truth = np.eye(shares.shape[1], dtype=bool)[self.y[held]]
            accuracy = np.mean(shares.argmax(axis=1) == self.y[held])
            by_fold.append(
                [accuracy, roc_auc_score(truth, shares), -np.log(shares[truth].clip(1e-6)).mean()]
            )
        return np.array([*np.mean(by_fold, axis=0), statistics.median(time for time, _ in results)])


def public_problems(with_text):
    folder = PUBLIC / "accuracy"
    for entry in json.loads((folder / "manifest.json").read_text())["tables"]:
        if bool(entry["text"]) == with_text:
            X = pd.read_csv(
                folder / f"{entry['name']}.csv.gz", keep_default_na=False, na_values=[""]
            )
            y = pd.factorize(X.pop(entry["target"]), sort=True)[0]
            yield Problem(
                entry["name"], X[entry["text"]].fillna("") if with_text else X, y, entry["dates"]
            )


def median_run(measure, rounds=3):
    """The run with the median time."""
    return sorted((measure() for _ in range(rounds)), key=lambda figures: figures[-1])[rounds // 2]


def cells(figures):
    """For a table's row, from each learner's figures."""
    shapes = ("{:.1%}", "{:.3f}", "{:.3f}", "{:.3g}")
    return [
        " / ".join(map(shape.format, own))
        for shape, own in zip(shapes, np.transpose(figures), strict=True)
    ]


def overall(rows):
    """From (tables, learners, figures): the means, and the geometric mean of the times."""
    rows = np.array(rows)
    return np.column_stack(
        [rows[:, :, :3].mean(axis=0), np.exp(np.log(rows[:, :, 3]).mean(axis=0))]
    )
