import json
import subprocess

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException

from tests.support.server import ROOT, ok
from tests.support.tables import customers
from tests.support.tensors import triton_inputs

FLOWERS = np.array([[5.1, 3.5, 1.4, 0.2], [6.7, 3.0, np.nan, 2.3]])
LABELS = ["Iris-setosa", "Iris-virginica"]


@pytest.fixture(scope="module")
def client(server):
    server.train("v2-iris", algorithm="perceptron")
    server.train("v2-iris")
    server.upload("v2-churn", customers())
    server.train("v2-churn", "v2-churn")
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as connected:
        yield connected


def test_health_and_metadata(client):
    assert client.is_server_live() and client.is_server_ready()
    assert "binary_tensor_data" in client.get_server_metadata()["extensions"]
    assert client.is_model_ready("v2-iris", "1") and not client.is_model_ready("v2-iris", "9")
    metadata = client.get_model_metadata("v2-iris")
    assert metadata["versions"] == ["1", "2"] and metadata["inputs"][0]["shape"] == [-1, 4]
    assert [x["name"] for x in metadata["outputs"]] == ["label", "scores", "probabilities"]
    inputs = client.get_model_metadata("v2-churn")["inputs"]
    assert [(x["name"], x["datatype"]) for x in inputs][1:3] == [
        ("spend", "FP64"),
        ("plan", "BYTES"),
    ]


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_tritonclient_infers(client, server, binary, dtype):
    inputs = triton_inputs({"x": FLOWERS.astype(dtype)}, binary)
    names = ("label", "probabilities")
    outputs = None if binary else [triton.InferRequestedOutput(n, binary_data=False) for n in names]
    result = client.infer("v2-iris", inputs, outputs=outputs, request_id="r1")
    rows = [[None if np.isnan(x) else x for x in row] for row in FLOWERS.tolist()]
    expected = server.predict("v2-iris", rows, include="probabilities")
    assert result.as_numpy("label").astype(str).tolist() == expected["labels"]
    np.testing.assert_allclose(result.as_numpy("probabilities"), expected["probabilities"], 1e-5)
    assert (result.get_response()["id"], result.get_response()["model_version"]) == ("r1", "2")


def test_versions_compression_and_errors(client):
    inputs = triton_inputs({"x": FLOWERS})
    result = client.infer("v2-iris", inputs, "1", request_compression_algorithm="gzip")
    assert result.as_numpy("probabilities") is None and result.as_numpy("scores").shape == (2, 3)
    with pytest.raises(InferenceServerException, match=r"takes \[rows, 4\]"):
        client.infer("v2-iris", triton_inputs({"x": FLOWERS[:, :3]}))
    with pytest.raises(InferenceServerException, match="no model 'none'"):
        client.infer("none", inputs)


TENSOR = {"name": "x", "shape": [1, 4], "datatype": "FP64", "data": [1, 2, 3, 4]}


@pytest.mark.parametrize(
    ("change", "raw", "words"),
    [
        ({"shape": [2, 4]}, b"", "not its shape"),
        ({"shape": [2, 2], "data": [[1], [2, 3, 4]]}, b"", "do not fit"),
        ({"shape": [2**30, 2**30]}, b"", "not its shape"),
        ({"datatype": "BF16"}, b"", "BF16"),
        ({"data": [1, 2, "x", 4]}, b"", "petal_length"),
        ({"shape": [0, 4], "data": []}, b"", "empty"),
        ({"parameters": {"binary_data_size": 64}}, bytes(32), "not within the body"),
        ({"parameters": {"binary_data_size": 31}}, bytes(31), "not whole"),
        ({"parameters": {"binary_data_size": 32}}, bytes(33), "no tensor claims"),
        ({"parameters": {"binary_data_size": 5}, "datatype": "BYTES"}, b"\xff" * 5, "not whole"),
    ],
)
def test_a_wrong_tensor_gets_the_protocols_error(client, server, change, raw, words):
    text = json.dumps({"inputs": [TENSOR | change]}).encode()
    headers = {"Inference-Header-Content-Length": str(len(text))}
    response = server.post("/v2/models/v2-iris/infer", content=text + raw, headers=headers)
    assert (response.status_code, response.headers["content-type"]) == (422, "application/json")
    assert words in response.json()["error"]


def test_nested_data_and_whole_numbers(client, server):
    request = {"inputs": [TENSOR | {"data": [[5, 3, 1, None]]}], "outputs": [{"name": "label"}]}
    (output,) = ok(server.post("/v2/models/v2-iris/infer", json=request))["outputs"]
    assert output["data"] == server.predict("v2-iris", [[5, 3, 1, None]])["labels"]


def test_large_json_tensors_answer_and_fail_as_small_ones_do(client, server):
    rows = np.random.default_rng(0).uniform(0, 8, (500, 4))

    def infer(data):
        request = {"id": "[", "inputs": [TENSOR | {"shape": [500, 4], "data": data}]}
        return server.post("/v2/models/v2-iris/infer", json=request)

    nested, labels = rows.tolist(), server.predict("v2-iris", rows.tolist())["labels"]
    for data in (nested, rows.ravel().tolist()):
        answer = ok(infer(data))
        assert (answer["id"], answer["outputs"][0]["data"]) == ("[", labels)
    for odd in ([[1, 2, 3], [4, 5, 6, 7, 8]], [[1, 2, 3, [4, 5]], [6, 7, 8, []]]):
        assert infer(nested[2:] + odd).status_code == 422


KSERVE = """
import asyncio, sys
import numpy as np
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig

async def main(url):
    client = InferenceRESTClient(RESTConfig(protocol="v2"))
    assert await client.is_server_live(url) and await client.is_server_ready(url)
    assert await client.is_model_ready(url, "v2-iris")
    rows = np.array([[5.1, 3.5, 1.4, 0.2], [6.7, 3.0, np.nan, 2.3]])
    as_json = InferInput("x", [2, 4], "FP64", rows.tolist())
    as_binary = InferInput("x", [2, 4], "FP64")
    as_binary.set_data_from_numpy(rows)
    for tensor in (as_json, as_binary):
        answer = await client.infer(url, InferRequest("v2-iris", [tensor]), model_name="v2-iris")
        print(*answer.get_output_by_name("label").as_numpy())

asyncio.run(main(sys.argv[1]))
"""


def test_kserves_client(client, server):
    if not (python := ROOT / ".tools/kserve/bin/python").exists():
        pytest.skip("needs KServe in .tools/kserve; .ci/run installs it")
    printed = subprocess.check_output([python, "-c", KSERVE, server.url], text=True)
    assert printed.split() == LABELS * 2
