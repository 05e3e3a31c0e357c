"""FastAPI in front of scikit-learn. `async def` spares it the thread pool."""

import joblib
import numpy as np
import pandas as pd
from fastapi import FastAPI
from pydantic import BaseModel

app, numbers, mixed = FastAPI(), joblib.load("numbers.joblib"), joblib.load("mixed.joblib")


class Rows(BaseModel):
    rows: list[list[float]]


class NamedRows(BaseModel):
    rows: list[dict[str, float | str | None]]


class Labels(BaseModel):
    labels: list[int] | list[str]


@app.post("/numbers")
async def predict(body: Rows) -> Labels:
    return Labels(labels=numbers.predict(np.array(body.rows)).tolist())


@app.post("/mixed")
async def predict_by_name(body: NamedRows) -> Labels:
    return Labels(labels=mixed.predict(pd.DataFrame(body.rows)).tolist())
