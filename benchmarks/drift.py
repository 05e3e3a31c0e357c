"""Monitoring

Half of each table trains the default model, and the other half is its traffic.
"""

import os
import pickle
import statistics
import subprocess
from collections import defaultdict
from dataclasses import replace

import numpy as np

import linclf
from benchmarks import data
from benchmarks.environments import PROGRAMS, programs_of
from benchmarks.learning import public_problems
from benchmarks.measure import print_row
from benchmarks.servers import linclf_server
from benchmarks.serving import rows_call
from linclf.model import npz
from tests.support.faults import faults

HEADER = (
    "| Traffic | Cases | linclf | Evidently, by column | Evidently, whole dataset |\n"
    "|---|---|---|---|---|"
)
_SIZES, _DRAWS, _ROUNDS = (200, 2_000, 20_000), 4, 9


def _evidently(training, cases, folder):
    # As plain lists, since it needs an older pandas.
    tables = [table.to_dict("list") for table in (training, *cases)]
    (path := folder / "cases").write_bytes(pickle.dumps(tables))
    command = [programs_of("evidently") / "python", "-Wignore", PROGRAMS / "evidently_drift.py"]
    subprocess.run([*command, path], check=True, env=os.environ | {"DO_NOT_TRACK": "1"})
    return pickle.loads(path.with_suffix(".out").read_bytes())


def _cases(model, traffic):
    """A name, the column at fault, and the rows. Past a table's size, rows are drawn again."""
    for size in _SIZES:
        for seed in range(_DRAWS):
            rows = traffic.sample(size, replace=size > len(traffic), random_state=seed)
            yield f"Sound, {size:,} rows: false alarms", None, rows
    name = linclf.importance(model).features[0].name
    kind = model.encoder.inputs[model.features.index(name)].kind
    for change, rows in faults(traffic, name, kind).items():
        yield f"`{change}`, 500 rows: caught, and ranked first", name, rows


def alarms(folder):
    outcomes, errors = defaultdict(list), []
    for problem in [*public_problems(False), *public_problems(True)]:
        table = problem.X.assign(**{"(label)": problem.y}).sample(frac=1, random_state=0)
        training, traffic = table[: len(table) // 2], table[len(table) // 2 :]
        model = linclf.train(training, linclf.Recipe(target="(label)", categorical=["(label)"]))
        expected = linclf.drift(model, traffic).expected_accuracy
        errors.append(abs(expected - np.mean(model.run(traffic).labels == traffic["(label)"])))
        cases = list(_cases(model, traffic))
        shared = [x.name for x in model.encoder.inputs if x.kind in ("number", "category")]
        theirs = [None] * len(cases)
        if shared:
            theirs = _evidently(training[shared], [rows[shared] for *_, rows in cases], folder)
        for (case, column, rows), peer in zip(cases, theirs, strict=True):
            report = linclf.drift(model, rows)
            first = report.features[0]
            ours = report.status == "drifted" and column in (None, first.name)
            by_column = peer and bool(peer[1]) and column in (None, peer[1][0])
            outcomes[case].append((ours, by_column, peer and peer[0]))
    for case, found in outcomes.items():
        by_tool = ([x for x in own if x is not None] for own in zip(*found, strict=True))
        print_row(case, str(len(found)), *(f"{np.mean(x):.0%}" if x else "" for x in by_tool))
    error = f"{100 * np.mean(errors):.1f} points"
    print_row("Expected accuracy: mean error", str(len(errors)), error, "", "")


def cost(folder):
    """One server answers for a model, and for a copy that has nothing to count against."""
    frame = data.numbers(5_000)
    model = linclf.train(frame, linclf.Recipe(target="label", terms="plain"))
    with linclf_server(folder, one_core=True) as server:
        for name, own in (("counted", model), ("uncounted", replace(model, reference=None))):
            server.post(f"/models/{name}/import", content=npz.to_bytes(own)).raise_for_status()
        for count in (1, 1_000):
            rows = frame.iloc[:count, :-1].to_numpy().tolist()
            counted, uncounted = (
                rows_call(f"{server.url}/models/{name}/predict", rows)
                for name in ("counted", "uncounted")
            )

            def rate(call):
                found = call.load(folder, seconds=4)[0]
                server.get("/models/counted/drift")
                return found

            kept = statistics.median(rate(counted) / rate(uncounted) for _ in range(_ROUNDS))
            work = f"Throughput with counting, {count:,} a request"
            print_row(work, str(_ROUNDS), f"{kept:.1%}", "", "")


PARTS = [alarms, cost]
