"""Trains the peers' models in their own scikit-learn, into the current folder."""

import sys

import joblib
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

numbers, mixed = map(pd.read_csv, sys.argv[1:])
# With no scaler and with 0 and 1 for labels: the least work that a peer can be given.
y = (numbers.pop("label") == "yes").astype(int)
joblib.dump(LogisticRegression().fit(numbers.to_numpy(), y), "numbers.joblib")

y, numeric = mixed.pop("label"), list(mixed.select_dtypes("number"))
columns = ColumnTransformer(
    [("numbers", make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numeric)],
    remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
)
joblib.dump(make_pipeline(columns, LogisticRegression()).fit(mixed, y), "mixed.joblib")
