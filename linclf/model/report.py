"""The documents that describe a model and how well it does."""

from typing import Literal

from pydantic import Field

from linclf.documents import Document, Label
from linclf.learning.hyperparameters import Algorithm, Hyperparameters, Solver, StopReason, Terms
from linclf.model.goals import Goal

Metric = Literal[
    "accuracy", "balanced_accuracy", "macro_f1", "roc_auc", "average_precision", "log_loss", "brier"
]
LOSSES = ("log_loss", "brier")


class ClassMetrics(Document):
    label: Label
    precision: float
    recall: float
    f1: float
    support: int


class CalibrationBin(Document):
    low: float
    high: float
    rows: int
    predicted: float = Field(description="The rows' mean probability")
    observed: float = Field(description="How often it came true")


class ThresholdMetrics(Document):
    """For the second class."""

    threshold: float
    precision: float
    recall: float
    f1: float
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int


class Metrics(Document):
    rows: int
    accuracy: float
    majority_accuracy: float = Field(description="Accuracy of always saying the commonest class")
    balanced_accuracy: float
    macro_f1: float
    roc_auc: float | None = Field(description="Beyond two classes, the mean of one-against-rest")
    average_precision: float | None = Field(default=None, description="Averaged as `roc_auc` is")
    log_loss: float | None = None
    brier: float | None = None
    classes: list[Label]
    per_class: list[ClassMetrics]
    confusion_matrix: list[list[int]] = Field(description="True classes down, predicted across")
    calibration: list[CalibrationBin] | None = Field(
        default=None, description="Of the second class's probability, or beyond two of the label's"
    )
    thresholds: list[ThresholdMetrics] | None = None


class Evaluation(Metrics):
    threshold: float | None = Field(default=None, description="What the labels were given by")
    rows_trained_on: int | None = Field(
        default=0, description="Null if the model has no record of its rows"
    )
    rows_left_out: int = Field(description="Rows with no label, or outside the recipe's classes")
    warnings: list[str]


class CrossValidation(Evaluation):
    """Metrics over all held-out predictions. The two of ranking are means over the folds."""

    folds: int
    fold_accuracies: list[float]
    mean_accuracy: float
    std_accuracy: float


class Difference(Document):
    metric: Metric
    rows: int
    difference: float = Field(description="The second's `metric` less the first's")
    interval: list[float] = Field(description="The 95% confidence interval of the difference")
    warnings: list[str] = []


class Comparison(Difference):
    metrics: list[Metrics] = Field(description="Of each model")
    better: int | None = Field(description="0 or 1. None if the interval holds zero")


class Verdict(Document):
    """On whether a new model should replace the live one."""

    promoted: bool
    reason: str
    rows: int = 0
    difference: float | None = Field(default=None, description="The gain in ROC AUC")
    interval: list[float] | None = None


class Candidate(Document):
    rank: int
    algorithm: Algorithm
    hyperparameters: dict[str, object] = Field(description="Those that the request or grid set")
    terms: Terms = "plain"
    status: Literal["succeeded", "diverged"]
    score: float | None = Field(default=None, description="The mean of `metric` over the folds")
    fold_scores: list[float] = []
    mean_accuracy: float | None = None
    detail: str | None = None


class IgnoredColumn(Document):
    name: str
    reason: str


class Training(Document):
    """How a model came to be."""

    algorithm: Algorithm
    hyperparameters: Hyperparameters = Field(description="With every default resolved")
    terms: Terms = "plain"
    max_pairs: int | None = Field(default=None, description="The recipe's `pairs`")
    weight: str | None = Field(default=None, description="The column of row weights")
    group_by: str | None = None
    order_by: str | None = None
    automatic_learning_rate: bool
    solver: Solver
    dataset: str | None
    dataset_sha256: str | None = Field(default=None, description="Of the file that it then held")
    target: str
    classes: list[Label]
    ignored_columns: list[IgnoredColumn]
    epochs_run: int
    stop_reason: StopReason
    rows_learned: int = Field(description="Over training and all updates")
    rows_without_label: int
    training_metrics: Metrics = Field(description="On the rows it last learned from, so flattering")
    validation_metrics: Metrics | None = Field(description="On the `validation_fraction`")
    cross_validation: CrossValidation | None = Field(default=None, description="With `folds`")
    threshold_goal: Goal | None = Field(default=None, description="What the threshold was for")
    warnings: list[str]

    @property
    def held_out_metrics(self) -> Metrics | None:
        return self.cross_validation or self.validation_metrics
