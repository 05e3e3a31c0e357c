"""What callers will notice when one version takes another's place."""

from collections.abc import Iterator

from linclf.errors import listed, quoted
from service.models.documents import Document


def changes_for_callers(before: Document, after: Document) -> list[str]:
    return [*_answers(before, after), *_inputs(before, after), *_threshold(before, after)]


def _answers(before: Document, after: Document) -> Iterator[str]:
    if before["target"] != after["target"]:
        yield f"The target changed from {quoted(before['target'])} to {quoted(after['target'])}."
    old, new = before["classes"], after["classes"]
    if set(old) != set(new):
        yield f"The classes changed from {listed(old)} to {listed(new)}."
    elif old != new:
        yield (
            f"The order of the classes changed to {listed(new)}, and with it that of scores and "
            "probabilities, and which class a threshold is for."
        )


def _inputs(before: Document, after: Document) -> Iterator[str]:
    old, new = dict.fromkeys(before["features"]), dict.fromkeys(after["features"])
    if added := [name for name in new if name not in old]:
        yield f"The inputs changed: rows now need {listed(added)}."
    if dropped := [name for name in old if name not in new]:
        yield f"The inputs changed: rows by position must now leave out {listed(dropped)}."
    if not (added or dropped) and list(old) != list(new):
        yield f"The inputs changed their order, for rows by position, to {listed(new)}."
    rekinded = set(before["categorical"]).symmetric_difference(after["categorical"])
    if shared := [name for name in new if name in rekinded and name in old]:
        yield f"The inputs changed: {listed(shared)} became a category, or stopped being one."


def _threshold(before: Document, after: Document) -> Iterator[str]:
    had, has = (version["algorithm"] == "logistic" for version in (before, after))
    if had != has:
        yield (
            "A `threshold` is now a probability, and no longer a score."
            if has
            else "It gives no probabilities, and a `threshold` is now a score."
        )
    elif before["hyperparameters"]["class_weight"] != after["hyperparameters"]["class_weight"]:
        yield "`class_weight` changed, which shifts the scores, and so what a `threshold` means."
    elif before["algorithm"] != after["algorithm"]:
        yield "The algorithm changed, and with it the scale of the scores that a `threshold` cuts."
    if before["threshold"] != after["threshold"]:
        old, new = (
            "the default" if x is None else f"{x:.4g}"
            for x in (before["threshold"], after["threshold"])
        )
        yield f"The threshold changed from {old} to {new}."
