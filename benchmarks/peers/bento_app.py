"""BentoML in front of scikit-learn, with its access log off."""

import bentoml
import joblib
import numpy as np


@bentoml.service(workers=1, logging={"access": {"enabled": False}})
class Classifier:
    def __init__(self):
        self.model = joblib.load("numbers.joblib")

    @bentoml.api
    async def numbers(self, rows: list[list[float]]) -> dict:
        return {"labels": self.model.predict(np.array(rows)).tolist()}
