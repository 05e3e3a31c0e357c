"""A version as callers see it. The database has all of it but the weights, which its file has."""

from datetime import UTC, datetime
from typing import Any

import orjson

from linclf.model.explain import named_weights
from linclf.model.model import Model
from linclf.model.report import Metrics
from service.models.schemas import HeldOut, HeldOutSource, Promoted, VersionDetails

Document = dict[str, Any]


def details(model: Model, parent: int | None, promotion: Promoted | None) -> VersionDetails:
    names = [variable.name for variable in model.encoder.variables]
    return VersionDetails(
        **dict(model.training),
        parent_version=parent,
        features=model.features,
        categorical=[each.name for each in model.encoder.inputs if each.level_names],
        pairs=[[names[at] for at in table.variables] for table in model.encoder.weight_tables()],
        threshold=model.decision.threshold,
        promotion=promotion,
    )


def weight_fields(model: Model | None) -> Document:
    """Empty for a version that is gone."""
    if model is None:
        return {"weight_names": [], "weights": [], "bias": []}
    named = named_weights(model)
    return {
        "weight_names": [weight.name for weight in named.values()],
        "weights": model.state.coefficients.take(list(named), axis=1),
        "bias": model.scorer.bias,
    }


def held_out(source: HeldOutSource, dataset: str | None, metrics: Metrics) -> str:
    figures = metrics.model_dump(include=set(HeldOut.model_fields))
    return HeldOut(source=source, dataset=dataset, **figures).model_dump_json()


def own_held_out(model: Model) -> str | None:
    training = model.training
    if not (metrics := training.held_out_metrics):
        return None
    source: HeldOutSource = "cross_validation" if training.cross_validation else "validation"
    return held_out(source, training.dataset, metrics)


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def of_row(row: Any, evaluations: list[Document], changes: list[str]) -> Document:
    identity: Document = {field: row[field] for field in ("name", "version", "live", "source")}
    document: Document = identity | {"created_at": timestamp(row["created_at"])}
    document.update(orjson.loads(row["document"]))
    document["warnings"] += changes
    return document | {"evaluations": evaluations, "changes": changes}
