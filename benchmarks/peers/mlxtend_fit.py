"""Prints the seconds that mlxtend's batch Adaline takes, and its accuracy."""

import sys
import time

import numpy as np
from mlxtend.classifier import Adaline

with np.load(sys.argv[1]) as arrays:
    X, y = arrays["X"], arrays["y"]
model = Adaline(eta=float(sys.argv[2]), epochs=int(sys.argv[3]), minibatches=1, random_seed=0)
started = time.perf_counter()
model.fit(X, y)
print(time.perf_counter() - started, model.score(X, y))
