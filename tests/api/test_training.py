import numpy as np
import pytest

from tests.support import known_answers as known
from tests.support.server import ok, refused
from tests.support.tables import TEN_ROWS, customers, public

IRIS = {"dataset": "example-iris", "target": "species"}


def check_over_http(server, name, run, **recipe):
    version = server.train(name, **recipe, **run[0])
    history = ok(server.get(f"/models/{name}/cost-history"))
    known.check(run, history["costs"], version["weights"][0] + version["bias"])
    assert version["stop_reason"] == "epochs"


@pytest.mark.parametrize("run", known.IRIS_RUNS)
def test_the_iris_answers(server, name, run):
    server.upload("known-iris", known.iris().to_csv(index=False))
    check_over_http(server, name, run, dataset="known-iris", **known.IRIS)


def test_the_ten_row_answer(server, name):
    server.upload(name, TEN_ROWS)
    check_over_http(server, name, known.TEN_ROW_RUN, dataset=name, target="y")


def test_a_diverging_run_says_how_to_mend_it_and_leaves_the_live_model(either, name):
    either.upload("known-iris", known.iris().to_csv(index=False))
    live = either.train(name, "known-iris", **known.IRIS)
    recipe = {"dataset": "known-iris", **known.IRIS, **known.IRIS_DIVERGING[0]}
    problem = refused(either.post(f"/models/{name}/train", json=recipe), 422, "diverged", "epoch 2")
    job = either.job(problem["job"]["id"])
    known.check(known.IRIS_DIVERGING, job["costs"], None)
    assert job["costs"][-1] == pytest.approx(7.82e28, rel=1e-3)
    assert ok(either.get(f"/models/{name}")) == live
    assert either.get(f"/jobs/{job['id']}/plots/cost?log=true").content[1:4] == b"PNG"

    rate = problem["suggested_learning_rate"]
    assert known.IRIS_STABLE_BELOW / 3 < rate < known.IRIS_STABLE_BELOW
    settings = recipe["hyperparameters"] | {"learning_rate": rate}
    assert either.train(name, **recipe | {"hyperparameters": settings})["version"] == 2


def test_the_version_document(server, name):
    server.upload(name, customers())
    version = server.train(name, name, "CHURN", hyperparameters={"validation_fraction": 0.2})
    assert version["features"] == ["age", "spend", "plan", "city"]
    assert version["ignored_columns"] == [{"name": "customer_id", "reason": "identifier"}]
    assert (version["algorithm"], version["classes"]) == ("logistic", ["no", "yes"])
    assert version["hyperparameters"]["learning_rate"] > 0
    assert np.shape(version["weights"]) == (1, len(version["weight_names"]))
    rows = version["training_metrics"]["rows"], version["validation_metrics"]["rows"]
    assert rows == (240, 60)
    history = ok(server.get(f"/models/{name}/cost-history"))
    assert len(history["costs"]) == len(history["validation_costs"]) == version["epochs_run"]


@pytest.mark.parametrize(
    ("change", "status", "code", "words"),
    [
        ({"dataset": "nowhere"}, 404, "dataset_not_found", "nowhere"),
        ({"target": "specis"}, 422, "unknown_column", "Did you mean 'species'"),
        ({"target": 5}, 422, "unknown_column", "0 to 4"),
        ({"target": True}, 422, "invalid_request", "target"),
        ({"target": "petal_length"}, 422, "continuous_target", "Group it"),
        ({"features": ["species"]}, 422, "invalid_feature", "is the target"),
        ({"exclude": [0, 1, 2, 3]}, 422, "no_features", "No column is left"),
        ({"classes": ["Iris-setosa", "rose"]}, 422, "unknown_label", "'rose'"),
        ({"algorithm": "svm"}, 422, "invalid_request", "perceptron"),
        ({"epochs": 5}, 422, "unknown_field", "hyperparameters"),
        ({"hyperparameters": {"learnig_rate": 1}}, 422, "unknown_field", "mean 'learning_rate'"),
        ({"hyperparameters": {"epochs": 0}}, 422, "invalid_request", "hyperparameters.epochs"),
        ({"hyperparameters": {"learning_rate": -1}}, 422, "invalid_request", "learning_rate"),
        ({"hyperparameters": {"activation": "tanh"}}, 422, "inapplicable_hyperparameter", "adal"),
        ({"hyperparameters": {"class_weight": {"x": 2}}}, 422, "unknown_label", "'x'"),
    ],
)
def test_a_bad_recipe_names_its_cause(server, name, change, status, code, words):
    refused(server.post(f"/models/{name}/train", json=IRIS | change), status, code, words)
    refused(server.get(f"/models/{name}"), 404, "model_not_found")


def test_one_class_and_broken_json_are_refused(server, name):
    server.upload(name, "x,y\n1,a\n2,a\n3,a\n")
    train = f"/models/{name}/train"
    refused(server.post(train, json={"dataset": name, "target": "y"}), 422, "one_class", "'a'")
    refused(server.post(train, content='{"dataset":\n oops}'), 422, "invalid_json", "line 2")
    refused(server.post(train, content=b'{"dataset": "\xff"}'), 422, "invalid_json")
    refused(server.post(train, content="[]"), 422, "invalid_request")
    refused(server.post(train), 422, "invalid_json")


@pytest.mark.parametrize(
    ("recipe", "low", "high"),
    [({"algorithm": "perceptron", "hyperparameters": known.SONAR}, 0.71, 0.76), ({}, 0.75, 1)],
)
def test_sonar_over_ten_seeds(server, recipe, low, high):
    server.upload("known-sonar", public("sonar.all-data.csv"))

    def accuracy(seed):
        settings = recipe.get("hyperparameters", {}) | {"seed": seed}
        body = recipe | {"dataset": "known-sonar", "target": -1, "hyperparameters": settings}
        result = ok(server.post("/cross-validations", json=body | {"folds": 3}))["result"]
        assert (result["rows"], len(result["fold_accuracies"])) == (208, 3)
        return result["mean_accuracy"]

    assert low <= np.mean([accuracy(seed) for seed in range(10)]) <= high


def test_tuning_publishes_the_winner_and_lists_a_diverged_candidate(either, name):
    body = IRIS | {"algorithm": "adaline_gd", "grid": {"learning_rate": [1, 0.001, 1e-7]}}
    result = ok(either.post(f"/models/{name}/tune", json=body))["result"]
    board = [(row["hyperparameters"], row["status"]) for row in result["leaderboard"]]
    assert board[0] == ({"learning_rate": 0.001}, "succeeded")
    assert board[2] == ({"learning_rate": 1}, "diverged")
    assert ok(either.get(f"/models/{name}"))["hyperparameters"]["learning_rate"] == 0.001


def test_evaluation_on_the_training_table_gives_the_training_metrics(server, name):
    server.upload(name, customers())
    metrics = server.train(name, name)["training_metrics"]
    result = ok(server.post(f"/models/{name}/evaluate", json={"dataset": name}))["result"]
    assert {key: result[key] for key in metrics} == metrics
    wrong = server.post(f"/models/{name}/evaluate", json={"dataset": "example-iris"})
    refused(wrong, 422, "missing_feature", "'age'")


def test_an_update_with_the_second_half_gives_the_whole(server, name):
    header, *lines = TEN_ROWS.splitlines()
    lines = [lines[at] for at in (0, 5, 1, 6, 2, 7, 3, 8, 4, 9)]
    settings = {"epochs": 1, "learning_rate": 0.01, "shuffle": False, "standardize": False}
    recipe = {"algorithm": "adaline_sgd", "hyperparameters": settings}
    server.upload(name, "\n".join([header, *lines]))
    whole = server.train(name, name, **recipe)
    server.upload(name, "\n".join([header, *lines[:5]]))
    server.train(name, name, **recipe)
    rows = [[float(cell) for cell in line.split(",")] for line in lines[5:]]

    update = f"/models/{name}/update"
    refused(server.post(update, json={"rows": [[1, 2, 7]]}), 422, "unknown_label", "rows[0]", "7")
    halves = ok(server.post(update, json={"rows": rows}))["result"]
    assert (halves["version"], halves["parent_version"]) == (3, 2)
    assert (halves["weights"], halves["bias"]) == (whole["weights"], whole["bias"])
