"""Fits one peer on the pickled folds named on the command line, and pickles what it predicts.

Only the fit is timed, after a small one that warms the library up.
"""

import pickle
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd


def for_trees(frame, categories):
    """Categories as such, and each date as its time, weekday, day of the year and hour."""
    columns = {}
    for name, column in frame.items():
        if column.dtype.kind == "M":
            parts = column.astype("int64"), column.dt.weekday, column.dt.dayofyear, column.dt.hour
            columns |= {f"{len(columns) + at}": part for at, part in enumerate(parts)}
        else:
            kind = categories.get(name)
            known = (
                column
                if kind is None
                else column.fillna("").where(column.fillna("").isin(kind.categories), "")
            )
            columns[f"{len(columns)}"] = known if kind is None else known.astype(kind)
    return pd.DataFrame(columns)


def trees(model_of):
    def fit(X, y):
        words = X.select_dtypes("str")
        categories = {
            name: pd.CategoricalDtype(sorted({"", *x.dropna()})) for name, x in words.items()
        }
        ready, started = for_trees(X, categories), time.perf_counter()
        model = model_of(list(ready.select_dtypes("category"))).fit(ready, y)
        return time.perf_counter() - started, lambda new: model.predict_proba(
            for_trees(new, categories)
        )

    return fit


@trees
def lightgbm(_):
    from lightgbm import LGBMClassifier

    return LGBMClassifier(n_jobs=2, verbose=-1)


@trees
def catboost(categories):
    from catboost import CatBoostClassifier

    return CatBoostClassifier(
        thread_count=2, verbose=False, allow_writing_files=False, cat_features=categories
    )


def is_chinese(texts):
    return bool(texts.str.contains("[一-鿿]").mean() > 0.5)


def tfidf_pipeline(texts):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline, make_union

    common = {"sublinear_tf": True, "min_df": 2}
    if is_chinese(texts):
        ngrams = TfidfVectorizer(analyzer="char", ngram_range=(1, 3), **common)
    else:
        ngrams = make_union(
            TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]", **common),
            TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), **common),
        )
    return make_pipeline(ngrams, LogisticRegression(alpha=0.1))


def tfidf(X, y):
    pipeline, started = tfidf_pipeline(X.iloc[:, 0]), time.perf_counter()
    pipeline.fit(X.iloc[:, 0], y)
    return time.perf_counter() - started, lambda new: pipeline.predict_proba(new.iloc[:, 0])


def fasttext(X, y):
    import fasttext

    token = re.compile(r"\S" if is_chinese(X.iloc[:, 0]) else r"\w+|[^\w\s]")

    def lines(frame):
        return [" ".join(token.findall(text.lower())) for text in frame.iloc[:, 0]]

    # It reads its file in order, so rows that are sorted by class must be shuffled.
    order = np.random.default_rng(0).permutation(len(y))
    X, y = X.iloc[order], y[order]
    with tempfile.NamedTemporaryFile("w") as file:
        started = time.perf_counter()
        file.writelines(f"__label__{label} {x}\n" for label, x in zip(y, lines(X), strict=True))
        file.flush()
        # A tenth of the default buckets is as accurate here, and much quicker to fill.
        model = fasttext.train_supervised(
            file.name, epoch=25, lr=0.5, wordNgrams=2, bucket=200_000, thread=2, verbose=0
        )

    def predict(new, most=-1):
        shares = np.zeros((len(new), y.max() + 1))
        for row, labels, found in zip(shares, *model.predict(lines(new), k=most), strict=True):
            row[[int(label[9:]) for label in labels]] = found
        return shares

    return time.perf_counter() - started, predict


def score_file(predict, source, is_fasttext):
    """Seconds from a file of messages to one with their labels."""
    import polars as pl

    started, frame = time.perf_counter(), pl.read_csv(source)
    shares = predict(frame.to_pandas(), *[1] * is_fasttext)
    frame.with_columns(prediction=shares.argmax(axis=1)).write_csv(f"{source}.scored")
    return time.perf_counter() - started


if __name__ == "__main__":
    name, path, *to_score = sys.argv[1:]
    learner, folds, results = globals()[name], pickle.loads(Path(path).read_bytes()), []
    if name == "lightgbm":
        learner(folds[0][0].iloc[:200, :20], np.arange(len(folds[0][0]))[:200] % 2)
    for X, y, held_out in folds:
        seconds, predict = learner(X, y)
        seconds = score_file(predict, to_score[0], name == "fasttext") if to_score else seconds
        results.append((seconds, predict(held_out)))
    Path(f"{path}.out").write_bytes(pickle.dumps(results))
