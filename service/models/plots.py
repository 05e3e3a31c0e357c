"""Pictures of a model."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field

from service.context import App, Context
from service.models.cache import Served
from service.names import VersionNumber
from service.options import CommaSeparated, Versioned
from service.web.parameters import GIVES_PICTURE, METRIC_PLOTS, CostPicture, ModelName, Picture

router = APIRouter(
    prefix="/models/{name}/plots",
    tags=["plots"],
    default_response_class=Response,
    responses=GIVES_PICTURE,
)


class ModelPicture(Picture, Versioned):
    pass


class CostOptions(CostPicture, Versioned):
    versions: Annotated[list[VersionNumber], CommaSeparated] = Field(
        default=[], max_length=12, description="Overlay these, as in 1,2,3"
    )


class RegionOptions(ModelPicture):
    x: str | None = Field(default=None, description="A feature. Unset: the one that matters most")
    y: str | None = None


class EffectOptions(ModelPicture):
    feature: list[str] = Field(
        default=[], max_length=2, description="Twice for a pair. Unset: those that matter most"
    )


def _title(served: Served) -> str:
    return f"{served.name}, version {served.version}"


async def _draw(
    context: Context, name: str, options: ModelPicture, plot: str, *more: Any
) -> Response:
    served = await context.cache.get_current(name, options.version)
    return await context.helper.draw(plot, options.format, served.model, _title(served), *more)


def _legend(served: Served) -> str:
    model = served.model
    step = "L-BFGS" if model.training.solver == "lbfgs" else f"η={model.state.learning_rate:g}"
    return f"v{served.version} {model.training.algorithm} {step}"


@router.get("/cost", summary="The cost curve of one version, or of several")
async def plot_cost(name: ModelName, options: Annotated[CostOptions, Query()], context: App) -> Any:
    wanted = dict.fromkeys(filter(None, [options.version, *options.versions])) or [None]
    shown = [await context.cache.get_current(name, version) for version in wanted]
    first, kinds = shown[0].model, {served.model.cost_name for served in shown}
    if len(shown) > 1:
        title = f"Cost of {name}"
        curves = {_legend(served): served.model.costs for served in shown}
    else:
        title, curves = f"Cost of {_title(shown[0])}", {"training rows": first.costs}
        if len(first.validation_costs):
            curves["held-out rows, scaled"] = first.comparable_validation_costs
    meaning = first.cost_name if len(kinds) == 1 else "cost, as each algorithm measures it"
    arguments = curves, title, meaning, options.log
    return await context.helper.draw("cost:draw_costs", options.format, *arguments)


@router.get("/decision-regions", summary="Where each class wins, over two features")
async def plot_decision_regions(
    name: ModelName, options: Annotated[RegionOptions, Query()], context: App
) -> Any:
    return await _draw(context, name, options, "regions:draw_regions", options.x, options.y)


def _add_metric_plot(kind: str, summary: str, plot: str) -> None:
    @router.get(f"/{kind}", summary=summary, name=f"plot_{kind}")
    async def draw(name: ModelName, options: Annotated[ModelPicture, Query()], context: App) -> Any:
        """On the version's folds or `validation_fraction`, or else on its training rows."""
        served = await context.cache.get_current(name, options.version)
        training = served.model.training
        metrics = training.held_out_metrics or training.training_metrics
        learned = "training" if metrics.rows == training.rows_learned else "the update's"
        title = f"{_title(served)}, {'held-out' if training.held_out_metrics else learned} rows"
        return await context.helper.draw(plot, options.format, metrics, title)


for kind, (summary, plot) in METRIC_PLOTS.items():
    _add_metric_plot(kind, summary, plot)


@router.get("/weights", summary="The weights that matter most")
async def plot_weights(
    name: ModelName, options: Annotated[ModelPicture, Query()], context: App
) -> Any:
    return await _draw(context, name, options, "summaries:draw_weights")


@router.get("/importance", summary="The features, by how far each moves the scores")
async def plot_importance(
    name: ModelName, options: Annotated[ModelPicture, Query()], context: App
) -> Any:
    return await _draw(context, name, options, "summaries:draw_importance")


@router.get("/effects", summary="What a feature, or a pair, adds to the score")
async def plot_effects(
    name: ModelName, options: Annotated[EffectOptions, Query()], context: App
) -> Any:
    return await _draw(context, name, options, "effects:draw_effects", options.feature)
