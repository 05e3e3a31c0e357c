"""Memory, under a budget of 1 GiB

The peak is summed over all processes, mapped files aside. The p99 is of one-row predictions.
"""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from benchmarks import data
from benchmarks.measure import duration, memory_of, print_row, sampling, seconds_of
from benchmarks.servers import linclf_server, send, size_of, to_live_model
from tests.support.server import ok

HEADER = "| Work | Time | Peak memory | p99 meanwhile |\n|---|---|---|---|"
_BUDGET = 1 << 30
_BLOCK_ROWS, _BLOCKS = 300_000, 30


def _watch(server, work, job):
    """Prints the work's row, and returns its seconds."""
    server.train("iris")

    def probe():
        return seconds_of(lambda: server.predict("iris", [[5.1, 3.5, 1.4, 0.2]]))

    with (
        sampling(lambda: memory_of(server.family(), with_files=False), 0.05) as sizes,
        sampling(probe, 0.005) as waits,
    ):
        seconds = seconds_of(job)
    print_row(
        work, duration(seconds), f"{max(sizes) / 1e6:,.0f} MB", duration(np.percentile(waits, 99))
    )
    return seconds


def _at_once(server, path, count):
    with ThreadPoolExecutor(count) as pool:
        list(
            pool.map(
                lambda at: send(server, "PUT", f"/datasets/{path.stem}{at}", path), range(count)
            )
        )


def requests(folder):
    random = np.random.default_rng(0)
    classes = pd.DataFrame(random.normal(size=(340_000, 2)).round(2), columns=["a", "b"])
    classes["label"] = [f"c{at % 1_000}" for at in range(len(classes))]
    many = data.saved(classes, folder / "classes.csv")
    tensor = {"name": "x", "shape": [50_000, 2], "datatype": "FP64"}
    tensor["data"] = classes[["a", "b"]][:50_000].to_numpy().tolist()
    (body := folder / "tensor.json").write_text(json.dumps({"inputs": [tensor]}))
    (packed := folder / "packed.gz").write_bytes(gzip.compress(b"a,b\n" + b"1,2\n" * 15_000_000))
    medium = data.saved(data.numbers(16_000), folder / "medium.csv")
    large = data.saved(data.numbers(560_000), folder / "large.csv")
    one_row = data.numbers(32_000).iloc[:, :-1].to_json(orient="values")
    (rows := folder / "rows.json").write_text(f'{{"rows": {one_row}}}')
    with linclf_server(folder, memory_bytes=_BUDGET) as server:
        server.upload("classes", classes[:10_000].to_csv(index=False))
        server.train("classes", "classes", terms="plain")
        for work, job in {
            f"`predict-csv` of {size_of(many)} with 1,000 classes": lambda: send(
                server, "POST", "/models/classes/predict-csv", many
            ),
            f"A {size_of(body)} `/v2` request with 1,000 classes, and its 2 GB answer": lambda: (
                send(server, "POST", "/v2/models/classes/infer", body)
            ),
            f"Six gzip files of {size_of(packed)} at once": lambda: _at_once(server, packed, 6),
            f"Twenty files of {size_of(medium)} at once": lambda: _at_once(server, medium, 20),
            f"{size_of(large)} to a live default model": lambda: to_live_model(server, large),
            "The same to a plain one": lambda: to_live_model(server, large, terms="plain"),
            f"Six JSON requests of {size_of(rows)}": lambda: [
                send(server, "POST", "/models/model/predict", rows) for _ in range(6)
            ],
        }.items():
            _watch(server, work, job)


def larger_than_memory(folder):
    frame = data.numbers(_BLOCK_ROWS * (_BLOCKS + 1))
    small, test = data.saved(frame[:100_000], folder / "small.csv"), frame[-_BLOCK_ROWS:]
    huge, rows = data.saved(frame[:-_BLOCK_ROWS], folder / "huge.csv"), _BLOCK_ROWS * _BLOCKS
    del frame

    def accuracy(server):
        send(server, "PUT", "/datasets/test", data.saved(test, folder / "test.csv"))
        found = ok(server.post("/models/model/evaluate?wait=600", json={"dataset": "test"}))
        return f"log loss {found['result']['log_loss']:.5f} on new rows"

    for name, budget in (("budget", {"memory_bytes": _BUDGET}), ("none", {})):
        (folder / name).mkdir()
        with linclf_server(folder / name, **budget) as server:
            each_row = seconds_of(lambda: to_live_model(server, small)) / 100_000
            work = (
                f"{size_of(huge)} to a live default model" if budget else "The same with no budget"
            )
            seconds = _watch(server, work, lambda: to_live_model(server, huge))
            pace = f"{seconds / rows / each_row:.1f} times the time a row of {size_of(small)}"
            print_row(f"That is {pace}, and has {accuracy(server)}", "", "", "")


PARTS = [requests, larger_than_memory]
