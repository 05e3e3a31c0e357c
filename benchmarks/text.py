"""Text against TF-IDF and fastText

Each cell is linclf / a careful TF-IDF pipeline in scikit-learn / fastText, on two cores.
"""

from functools import partial

import numpy as np

from benchmarks.learning import cells, median_run, overall, public_problems
from benchmarks.measure import interleaved, print_row, seconds_of
from benchmarks.servers import linclf_server

HEADER = (
    "| Table | Accuracy | ROC AUC | Log loss | Seconds | Speed against each |\n"
    "|---|---|---|---|---|---|"
)
_PEERS = ("tfidf", "fasttext")
_MESSAGES = 100_000


def _ratios(seconds):
    return " / ".join(f"{theirs / seconds[0]:.1f}x" for theirs in seconds[1:])


def training(folder):
    rows = []
    for problem in public_problems(with_text=True):
        peers = [median_run(partial(problem.peer, name, folder)) for name in _PEERS]
        rows.append(np.array([median_run(problem.linclf), *peers]))
        print_row(problem.name, *cells(rows[-1]), _ratios(rows[-1][:, 3]))
    print_row(f"**Mean of {len(rows)}**", *cells(overall(rows)), _ratios(overall(rows)[:, 3]))


def scoring(folder):
    with linclf_server(folder) as server:
        for problem in public_problems(with_text=True):
            path = folder / "messages.csv"
            server.upload("messages", problem.X.assign(label=problem.y).to_csv(index=False))
            server.train("messages", "messages", categorical=["label"])
            # Numbered, so that no two are the same.
            many = problem.X.sample(_MESSAGES, replace=True, random_state=0).reset_index(drop=True)
            many.add(many.index.map(" {}".format), axis=0).to_csv(path, index=False)

            def ours(content=path.read_bytes()):  # noqa: B008
                server.post("/models/messages/predict-csv", content=content).raise_for_status()

            seconds = [*interleaved({"linclf": partial(seconds_of, ours)}, 3).values()]
            seconds += [problem.peer(name, folder, path)[3] for name in _PEERS]
            shown = " / ".join(f"{each:.3g}" for each in seconds)
            print_row(
                f"Scoring a file of {_MESSAGES:,}, {problem.name}",
                "",
                "",
                "",
                shown,
                _ratios(seconds),
            )


PARTS = [training, scoring]
