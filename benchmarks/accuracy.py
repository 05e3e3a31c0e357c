"""The default model against boosted trees

Each cell is linclf / LightGBM / CatBoost, all at their defaults and on two cores.
"""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks.learning import Problem, cells, median_run, overall, public_problems
from benchmarks.measure import print_row

HEADER = (
    "| Table | Accuracy | ROC AUC | Log loss | Seconds a fit | Speed against LightGBM |\n"
    "|---|---|---|---|---|---|"
)


def _print(name, figures):
    print_row(name, *cells(figures), f"{figures[1][3] / figures[0][3]:.1f}x")


def public(folder):
    rows = []
    for problem in public_problems(with_text=False):
        lightgbm = partial(problem.peer, "lightgbm", folder)
        rows.append(
            [median_run(problem.linclf), median_run(lightgbm), problem.peer("catboost", folder)]
        )
        _print(problem.name, rows[-1])
    _print(f"**Mean of {len(rows)}**", overall(rows))


def _made_up(rows, columns, signal):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows + 5_000, columns))
    score = X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] * X[:, 3] + np.abs(X[:, 4]) - 0.8
    score += X[:, 5:15] @ random.normal(0, 0.3, 10)
    y = (signal * score + random.logistic(size=len(X)) > 0).astype(int)
    name = f"{'Made up' if signal else 'Pure noise'}, {rows:,} × {columns:,}"
    return Problem(name, pd.DataFrame(X).add_prefix("x"), y, held_rows=5_000)


def shapes(folder):
    for shape in [(5_000, 40, 0), (1_000_000, 30, 1), (2_000, 5_000, 1)]:
        problem = _made_up(*shape)
        figures = [median_run(problem.linclf), problem.peer("lightgbm", folder)]
        _print(f"{problem.name} ({len(problem.model.encoder.weight_tables())} pairs)", figures)


PARTS = [public, shapes]
