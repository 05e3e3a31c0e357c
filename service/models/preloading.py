"""`linclf serve --model`: model files that are live from the first request."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from linclf.errors import InputError
from linclf.model import npz
from linclf.model.model import Model
from linclf.naming import name_from_file
from service.logs import log
from service.models.store import ModelStore, Placing
from service.problems import Refusal
from service.settings import StartError


def preload(models: ModelStore, source: Path) -> None:
    """Each is named after its file. One that is already live gets no further version."""
    paths = sorted(source.glob("*.npz")) if source.is_dir() else [source]
    if not paths:
        raise StartError(f"{source} holds no .npz model.")
    for path in paths:
        try:
            name, model = name_from_file(path.stem), npz.load(path)
        except InputError as error:
            raise StartError(f"{path}: {error}") from None
        if not _is_live(models, name, model):
            models.publish(name, model, Placing("import", promote=True))
        log.info("Serving %s at /models/%s/predict", path, name)


def _is_live(models: ModelStore, name: str, model: Model) -> bool:
    with suppress(Refusal):
        live = models.load(name, models.locate(name, None))
        has_same_weights = np.array_equal(live.state.weights, model.state.weights)
        return has_same_weights and (
            live.description.model_dump_json() == model.description.model_dump_json()
        )
    return False
