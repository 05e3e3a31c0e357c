"""For each table of traffic: whether the dataset has drifted, and which columns have."""

import pickle
import sys
from pathlib import Path

import pandas as pd
from evidently import DataDefinition, Dataset, Report
from evidently.metrics import DriftedColumnsCount, ValueDrift

path = Path(sys.argv[1])
training, *cases = map(pd.DataFrame, pickle.loads(path.read_bytes()))
numbers = [name for name in training if training[name].dtype.kind in "fi"]
categories = [name for name in training if name not in numbers]
definition = DataDefinition(numerical_columns=numbers, categorical_columns=categories)
reference, results = Dataset.from_pandas(training, definition), []
for traffic in cases:
    # It refuses a column with no value at all, which is an alarm of a kind.
    if blank := [name for name in traffic if traffic[name].isna().all()]:
        results.append((True, blank))
        continue
    report = Report([DriftedColumnsCount(), *(ValueDrift(column=name) for name in training)])
    count, *columns = report.run(Dataset.from_pandas(traffic, definition), reference).dict()[
        "metrics"
    ]
    strengths = {}
    for column in columns:
        config, value = column["config"], column["value"]
        is_p_value = "p_value" in config["method"]
        strength = (
            config["threshold"] / max(value, 1e-300) if is_p_value else value / config["threshold"]
        )
        strengths[config["column"]] = strength
    drifted = sorted(
        (name for name in strengths if strengths[name] >= 1), key=strengths.get, reverse=True
    )
    assert len(drifted) == count["value"]["count"]
    results.append((count["value"]["share"] >= 0.5, drifted))
path.with_suffix(".out").write_bytes(pickle.dumps(results))
