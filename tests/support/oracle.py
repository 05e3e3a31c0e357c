"""The learning rules as the textbooks write them, in plain numpy."""

import numpy as np


def errors_and_cost(rule, z, y, classes):
    """For (rows, neurons) scores: the negative slope in z, and each row's cost."""
    t = np.eye(classes)[y][:, classes - z.shape[1] :]
    if rule == "perceptron":
        return t - (z >= 0), np.square(t - (z >= 0)).sum(axis=1)
    if rule == "logistic" and classes > 2:
        log_p = z - np.logaddexp.reduce(z, axis=1, keepdims=True)
        return t - np.exp(log_p), -(t * log_p).sum(axis=1)
    sigmoid = 1 / (1 + np.exp(-z))
    if rule == "logistic":
        return t - sigmoid, (np.logaddexp(0, z) - t * z).sum(axis=1)
    t, a, slope = {
        "linear": (2 * t - 1, z, 1),
        "sigmoid": (t, sigmoid, sigmoid * (1 - sigmoid)),
        "tanh": (2 * t - 1, np.tanh(z), 1 - np.tanh(z) ** 2),
    }[rule]
    return (t - a) * slope, 0.5 * np.square(t - a).sum(axis=1)


def fit(X, y, rule, rate, epochs, batch, l2=0, average=False, class_weights=None, orders=None):
    """Returns the weights, with the bias last, and the costs."""
    classes, X = y.max() + 1, np.c_[X, np.ones(len(X))]
    w = np.zeros((1 if classes == 2 else classes, X.shape[1]))
    row_weights = np.ones(len(y)) if class_weights is None else np.asarray(class_weights)[y]
    penalised, costs, history = np.r_[np.ones(X.shape[1] - 1), 0], [], []
    for epoch in range(epochs):
        order = orders[epoch] if orders else np.arange(len(y))
        costs.append(0.5 * l2 * np.square(w * penalised).sum())
        for start in range(0, len(y), batch):
            rows = order[start : start + batch]
            errors, row_costs = errors_and_cost(rule, X[rows] @ w.T, y[rows], classes)
            costs[-1] += row_costs @ row_weights[rows]
            step = (errors.T * row_weights[rows]) @ X[rows]
            w = w + rate * (step - l2 * len(rows) / len(y) * w * penalised)
            history.append(w)
    return (np.mean(history, axis=0) if average else w), costs
