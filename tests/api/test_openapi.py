import re
import subprocess
import sys
from pathlib import Path

from tests.support.server import ok
from tests.support.tables import TEN_ROWS

NEEDS_A_FILE_OR_JOB = re.compile(r"/datasets|/models/\{name\}/import|/jobs/\{id\}.*")
BY_POSITION = {"rows": [[5.1, 3.5, 1.4, 0.2], [6.4, 3.2, 4.5, 1.5]]}


def operations(document):
    """In the order of Swagger UI, but with deleting last, as it would be for a person."""
    tags = [tag["name"] for tag in document["tags"]]
    found = [(m, path, op) for path, ops in document["paths"].items() for m, op in ops.items()]
    found.sort(key=lambda entry: tags.index(entry[2]["tags"][0]))
    return [e for e in found if e[0] != "delete"] + [e for e in found[::-1] if e[0] == "delete"]


def example_bodies(operation):
    media_type, content = next(iter(operation["requestBody"]["content"].items()))
    if media_type != "application/json":
        return [{"content": content["example"], "headers": {"Content-Type": media_type}}]
    values = [example["value"] for example in content.get("examples", {}).values()]
    return [
        {"json": v} for v in values or content["schema"].get("examples") or [content["example"]]
    ]


def test_every_route_is_described(server):
    for _, path, operation in operations(ok(server.get("/openapi.json"))):
        assert operation["summary"], path
        (answer, *_) = (r for code, r in operation["responses"].items() if code.startswith("2"))
        schemas = [content["schema"] for content in answer.get("content", {}).values()]
        assert "204" in operation["responses"] or (schemas and all(schemas)), path


def test_every_example_succeeds_unedited_from_top_to_bottom(servers):
    server, ran = servers(), 0
    for method, template, operation in operations(ok(server.get("/openapi.json"))):
        if NEEDS_A_FILE_OR_JOB.fullmatch(template) and (method != "get" or "{id}" in template):
            continue
        given = [p for p in operation.get("parameters", []) if p["in"] == "path"]
        path = template.format(**{p["name"]: p["examples"]["example"]["value"] for p in given})
        for body in example_bodies(operation) if "requestBody" in operation else [{}]:
            # By now a tutorial's two features are live. This example has a test of its own.
            if "predict" in path and body.get("json") == BY_POSITION:
                continue
            response = server.http.request(method, path, **body)
            assert response.is_success, (method, path, body, response.text)
            ran += 1
    assert ran > 40


def test_the_first_examples_of_prediction_follow_the_first_of_training(server, name):
    paths = ok(server.get("/openapi.json"))["paths"]
    for route, count in (("train", 1), ("predict", 2)):
        for body in (bodies := example_bodies(paths[f"/models/{{name}}/{route}"]["post"]))[:count]:
            ok(server.post(f"/models/{name}/{route}", **body))
    assert bodies[1] == {"json": BY_POSITION}


def test_schemathesis_finds_no_failure(servers, tmp_path):
    server = servers(max_job_seconds=2)
    server.upload("my-table", TEN_ROWS)
    server.train("iris")
    (tmp_path / "schemathesis.toml").write_text(
        # Real names get it past the 404s. No waiting and no deleting keep it there.
        '[parameters]\n"query.wait" = 0\n'
        '[[operations]]\ninclude-path-regex = "models/"\nexclude-method = "DELETE"\n'
        'parameters = { "path.name" = "iris", "body.dataset" = "example-iris", "query.wait" = 0 }\n'
    )
    checks = "not_a_server_error,content_type_conformance,response_schema_conformance"
    command = [
        Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json",
        f"--checks={checks}", "--seed=1", "--max-examples=15", "--phases=examples,fuzzing",
        "--request-timeout=30", "--generation-database=none", "--suppress-health-check=all",
    ]  # fmt: skip
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-6000:] + run.stderr
    assert "Unexpected failure" not in server.log
