"""The commands themselves. Each imports only what it needs, so `predict` loads no numba."""

import argparse
import json
import os
import signal
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from tqdm import tqdm

import linclf
from linclf.errors import InputError, counted
from linclf.limits import Limits
from linclf.model import npz
from linclf.model.model import Model, Prediction
from linclf.tables.opening import OpenFile
from linclf.tables.profile import FileOptions, ReadOptions
from service.commands import reports
from service.commands.flags import given, recipe_of, written_recipe
from service.commands.streams import on_disk, output, progress_bar
from service.datasets.digest import file_digest
from service.inference.schemas import ScoringOptions

# Endings that promise a format, and the type of scored file that has it, if any.
_PROMISED = {".csv": "csv", ".parquet": "parquet", ".arrow": "arrow", ".feather": "arrow"} | (
    dict.fromkeys((".xlsx", ".xls", ".ods", ".json", ".jsonl", ".gz", ".zip"), "")
)


@dataclass(frozen=True)
class Report:
    lines: list[str]
    document: dict[str, Any]
    warnings: list[str]


def run(command: str, flags: argparse.Namespace, limits: Limits) -> None:
    # Leaving by an exception removes a half-written output.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    try:
        report = {"train": _train, "evaluate": _evaluate, "predict": _predict}[command](
            flags, limits
        )
        screen = sys.stderr if vars(flags).get("output") == "-" else sys.stdout
        if flags.json:
            print(json.dumps(report.document | {"warnings": report.warnings}), file=screen)
        else:
            print(*report.lines, sep="\n", file=screen)
            sys.stderr.writelines(f"Warning: {warning}\n" for warning in report.warnings)
        screen.flush()
    except ValidationError as error:
        from service.web.errors import invalid_request

        raise invalid_request(error.errors()) from None
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python would complain as it flushed.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)


def _train(flags: argparse.Namespace, limits: Limits) -> Report:
    from linclf.tables.reader import read_path

    if flags.output == "-" and sys.stdout.isatty():
        raise InputError("invalid_output", "A model is not text. Give -o a file, or a pipe.")
    options, tuning = ReadOptions(**given(flags, ReadOptions)), dict[str, Any]()
    # A mistyped flag must not wait for a large table to be read.
    recipe_of(flags, written := written_recipe(flags.recipe), [])
    with on_disk(flags.file) as path, output(flags.output, path) as out:
        with progress_bar("Reading") as show:
            table = read_path(path, options, limits, lambda share: show(share, ()))
        recipe = recipe_of(flags, written, [column.name for column in table.profile.columns])
        recipe.check(table.profile, limits)
        with progress_bar("Training") as show:
            if isinstance(recipe, linclf.TuningRecipe):
                tuned = linclf.tune(table, recipe, limits=limits, progress=show)
                model, leaderboard = tuned.model, [each.model_dump() for each in tuned.leaderboard]
                tuning = {"metric": tuned.metric, "leaderboard": leaderboard}
            else:
                model = linclf.train(table, recipe, limits=limits, progress=show)
        with path.open("rb") as file:
            model = model.with_training(dataset_sha256=file_digest(file))
        out.write(npz.to_bytes(model))
    document = model.training.model_dump(mode="json") | tuning
    document |= {"features": model.features, "threshold": model.decision.threshold}
    warnings = list(dict.fromkeys(table.profile.warnings + model.training.warnings))
    return Report(reports.of_training(model), document, warnings)


def _evaluate(flags: argparse.Namespace, limits: Limits) -> Report:
    options, model = FileOptions(**given(flags, FileOptions)), _load(flags.model)
    with (
        on_disk(flags.file) as path,
        path.open("rb") as file,
        tqdm(bar_format="Evaluating…", disable=None, leave=False),
    ):
        result = linclf.evaluate(model, OpenFile(file, options), limits=limits)
        if file_digest(file) == model.training.dataset_sha256:
            result.warnings.append("The model trained on this file, so the figures flatter it.")
    return Report(reports.of_evaluation(result), result.model_dump(mode="json"), result.warnings)


def _predict(flags: argparse.Namespace, limits: Limits) -> Report:
    from linclf.model.file_scoring import score_file
    from linclf.monitoring.drift import judge, table_sampler

    options, model = ScoringOptions(**given(flags, ScoringOptions)), _load(flags.model)
    sampler, own = table_sampler(model), [Path(flags.model)] if flags.model != "-" else []
    with (
        on_disk(flags.file) as path,
        path.open("rb") as file,
        output(flags.output, path, *own) as out,
        tqdm(desc="Scoring", unit=" rows", disable=out.isatty() or None, leave=False) as counter,
    ):

        def observe(prediction: Prediction) -> None:
            sampler.add(prediction)
            counter.update(len(prediction.chosen))

        scored = score_file(
            model, file, out, options.reading, limits=limits, observe=observe, **options.deciding
        )
        if _PROMISED.get(Path(flags.output).suffix.lower(), scored.type) != scored.type:
            detail = f"This file is scored to {scored.type}. End the output with .{scored.type}."
            raise InputError("invalid_output", detail)
    drifted = judge(model, sampler.counts()).warnings if model.reference else []
    lines = [f"Scored {counted(scored.rows, 'row')}"]
    return Report(lines, {"rows": scored.rows}, drifted + scored.warnings)


def _load(name: str) -> Model:
    with on_disk(name) as path:
        return npz.load(path)
