"""Seeded tables whose classes overlap, so that no rule stops making mistakes."""

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv


def matrix(rows, features, classes=2, seed=0):
    """Standardised, somewhat correlated columns, and labels that are about 85% predictable."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, features))
    X[:, 1:] += 0.5 * X[:, :-1]
    X /= X.std(axis=0)
    scores = X @ random.standard_normal((features, classes))
    scores += 0.4 * scores.std() * random.gumbel(size=scores.shape)
    return X, scores.argmax(axis=1)


def numbers(rows, features=60):
    X, y = matrix(rows, features)
    frame = pd.DataFrame(X.round(4), columns=[f"x{at}" for at in range(features)])
    return frame.assign(label=np.array(["no", "yes"])[y])


def mixed(rows):
    """Like a customer export: four numbers, and twelve categories of two to thirteen values."""
    frame, random = numbers(rows, 16), np.random.default_rng(1)
    for at in range(4, 16):
        names = random.permutation([f"level {level}" for level in range(at - 2)])
        frame[f"x{at}"] = names[pd.qcut(frame[f"x{at}"], len(names), labels=False)]
    return frame


def saved(frame, path):
    options = csv.WriteOptions(quoting_style="none", quoting_header="none")
    csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), path, options)
    return path
