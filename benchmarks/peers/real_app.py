"""FastAPI in front of a linear model of one real table, with no pandas in a request's way."""

import os

import pandas as pd
from fastapi import FastAPI
from learners import tfidf_pipeline
from pydantic import BaseModel
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

app, table = FastAPI(), pd.read_csv(os.environ["TABLE"], keep_default_na=False)
y, text = table.pop("label"), table.columns[0] if table.shape[1] == 1 else None
if text:
    pipeline = tfidf_pipeline(table[text]).fit(table[text], y)
else:
    encoder = DictVectorizer(sparse=False)
    X = encoder.fit_transform(table.to_dict("records"))
    scales = X.std(axis=0)
    model = LogisticRegression(max_iter=1_000).fit(X / scales, y)
    # The scaling goes into the weights, so that a request does not pay for it.
    model.coef_ /= scales


class Rows(BaseModel):
    rows: list[dict[str, float | str]]


class Labels(BaseModel):
    labels: list[int]


@app.post("/predict")
async def predict(body: Rows) -> Labels:
    if text:
        return Labels(labels=pipeline.predict([row[text] for row in body.rows]).tolist())
    return Labels(labels=model.predict(encoder.transform(body.rows)).tolist())
