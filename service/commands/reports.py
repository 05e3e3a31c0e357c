"""What the commands print for a person."""

from linclf.errors import counted, listed, quoted
from linclf.model.explain import importance
from linclf.model.model import Model
from linclf.model.report import Metrics

_MOST_SHOWN = 20


def of_training(model: Model) -> list[str]:
    training = model.training
    strongest = [feature.name for feature in importance(model).features]
    lines = [
        f"Trained {training.algorithm} on {counted(training.rows_learned, 'row')} to predict "
        f"{quoted(training.target)}: {listed(model.classes)}",
        f"Features, strongest first: {listed(strongest)}",
    ]
    for column in training.ignored_columns[:_MOST_SHOWN]:
        lines.append(f"Left out {quoted(column.name)}: {column.reason}")
    if model.decision.threshold is not None:
        lines.append(f"Threshold: {model.decision.threshold:.4g}")
    if held_out := training.held_out_metrics:
        return [*lines, f"On held-out rows: {_figures(held_out)}"]
    return [
        *lines,
        f"On its own rows: {_figures(training.training_metrics)}",
        "Those figures flatter it. For held-out ones, add --folds 5.",
    ]


def of_evaluation(metrics: Metrics) -> list[str]:
    shown = metrics.per_class[:_MOST_SHOWN]
    width = max(len("class"), *(len(quoted(each.label)) for each in shown))
    lines = [
        f"On {counted(metrics.rows, 'row')}: {_figures(metrics)}",
        f"{'class':{width}}  precision  recall       rows",
    ]
    for each in shown:
        figures = f"{each.precision:9.3f}  {each.recall:6.3f}  {each.support:9,}"
        lines.append(f"{quoted(each.label):{width}}  {figures}")
    if hidden := len(metrics.per_class) - len(shown):
        lines.append(f"--json has {hidden:,} more.")
    return lines


def _figures(metrics: Metrics) -> str:
    figures = [f"accuracy {metrics.accuracy:.1%} (majority {metrics.majority_accuracy:.1%})"]
    for name, value in (("ROC AUC", metrics.roc_auc), ("log loss", metrics.log_loss)):
        if value is not None:
            figures.append(f"{name} {value:.3f}")
    return ", ".join(figures)
