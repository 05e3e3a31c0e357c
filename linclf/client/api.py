"""One method for each thing that the server does."""

import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote

import orjson

from linclf.client import rows as convert
from linclf.client.transport import ApiError, Transport, parsed
from linclf.client.uploading import showing_upload
from linclf.durable import replacing
from linclf.errors import InputError, LinclfError
from linclf.naming import name_from_file
from linclf.progress_bars import share_bar

Document = dict[str, Any]
FilePath = str | os.PathLike[str]
Extra = Literal["scores", "probabilities", "contributions", "reasons"]

_BATCH_BYTES = 2 << 20
_JSON = {"Content-Type": "application/json"}


@dataclass
class Prediction:
    model: str
    version: int
    labels: list[Any] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    classes: list[Any] | None = None
    scores: list[Any] | None = None
    probabilities: list[list[float]] | None = None
    contributions: list[Any] | None = None
    bias: list[float] | None = None
    reasons: list[list[str]] | None = None
    words: list[list[Document]] | None = None

    def extend(self, later: Self) -> None:
        for name in ("labels", "scores", "probabilities", "contributions", "reasons", "words"):
            if (values := getattr(self, name)) is not None:
                values.extend(getattr(later, name))
        self.warnings += [warning for warning in later.warnings if warning not in self.warnings]


def _path(collection: str, name: str, ending: str = "") -> str:
    # A name of dots alone would otherwise climb out of its route.
    return f"/{collection}/{quote(name, safe='').replace('.', '%2E')}{ending}"


class Client:
    """Failures raise `ApiError`, with the server's `code` and `detail`, or `ConnectionFailed`."""

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        api_key: str | None = None,
        *,
        timeout: float = 300,
        retries: int = 4,
    ) -> None:
        self._transport = Transport(url, api_key, timeout, retries)
        self._send, self._batch_bytes = self._transport.send, _BATCH_BYTES

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.http.close()

    def upload(
        self,
        data: Any,
        name: str | None = None,
        *,
        replace: bool = False,
        **options: Any,
    ) -> Document:
        """A path or a DataFrame. `options` override the reader: `delimiter`, `header` and so on."""
        if name is None and (replace or convert.is_frame(data)):
            raise InputError("invalid_name", "Give the dataset a `name`.")
        route = ("PUT", _path("datasets", name or "")) if replace else ("POST", "/datasets")
        options["name"] = None if replace else name
        if convert.is_frame(data):
            known = {"delimiter": ",", "decimal": ".", "header": True, "encoding": "utf-8"}
            known |= {"skip_lines": 0, "keep_all_rows": True}
            return self._json(*route, content=data.to_csv(index=False), params=known | options)

        def progress() -> str:
            return _path("datasets", name or name_from_file(Path(data).name), "/progress")

        with Path(data).open("rb") as file, showing_upload(file, self._transport.http, progress):
            return self._json(*route, files={"file": file}, params=options)

    def datasets(self) -> list[Document]:
        return list(self._pages("/datasets"))

    def dataset(self, name: str) -> Document:
        return self._json("GET", _path("datasets", name))

    def delete_dataset(self, name: str) -> None:
        self._send("DELETE", _path("datasets", name), repeatable=False)

    def train(self, name: str, dataset: str, target: str | int, **recipe: Any) -> Document:
        """Waits for the job, and returns the new version. `recipe` holds its other fields."""
        return self._run(_path("models", name, "/train"), dataset=dataset, target=target, **recipe)

    def tune(self, name: str, dataset: str, target: str | int, **recipe: Any) -> Document:
        """The winning version, with its `leaderboard`."""
        return self._run(_path("models", name, "/tune"), dataset=dataset, target=target, **recipe)

    def cross_validate(
        self, dataset: str, target: str | int, predictions: FilePath | None = None, **recipe: Any
    ) -> Document:
        """`predictions` is a path for each row's held-out prediction, as CSV."""
        job = self._job(
            "/cross-validations", None, {"dataset": dataset, "target": target, **recipe}
        )
        if predictions:
            with replacing(predictions) as out:
                self._send("GET", _path("jobs", job["id"], "/predictions"), into=out)
        return dict(job["result"])

    def update(
        self, name: str, rows: Any = None, *, version: int | None = None, **options: Any
    ) -> Document:
        """Learns on from labelled `rows`, or from `dataset="name"`."""
        if rows is not None:
            options["rows"] = convert.as_rows(rows)
            convert.refuse_infinity(options["rows"], convert.to_json(options["rows"]))
        return self._run(_path("models", name, "/update"), version, **options)

    def evaluate(self, name: str, dataset: str, *, version: int | None = None) -> Document:
        return self._run(_path("models", name, "/evaluate"), version, dataset=dataset)

    def set_threshold(
        self,
        name: str,
        threshold: float | Document | None,
        *,
        version: int | None = None,
        **options: Any,
    ) -> Document:
        """A new version with the same weights. A goal needs `dataset="name"`."""
        return self._run(
            _path("models", name, "/threshold"), version, threshold=threshold, **options
        )

    def compare(self, name: str, dataset: str, versions: Sequence[int], **options: Any) -> Document:
        route = _path("models", name, "/compare")
        return self._run(route, dataset=dataset, versions=list(versions), **options)

    def drift(self, name: str, **options: Any) -> Document:
        """Of the last `hours` of traffic, or of a `dataset`."""
        return self._json("GET", _path("models", name, "/drift"), params=options)

    def predict(
        self,
        name: str,
        data: Any,
        *,
        include: Sequence[Extra] = (),
        version: int | None = None,
        threshold: float | None = None,
        strict: bool | None = None,
    ) -> Prediction:
        """Rows as lists, dicts, an array or a DataFrame. All are scored by one version."""
        if convert.is_frame(data) and len(data) > 100:
            schema = self.schema(name, version=version)
            rows, version = convert.in_feature_order(data, schema["required"]), schema["x-version"]
        else:
            rows = convert.as_rows(data)
        query = {
            "include": include or None,
            "version": version,
            "threshold": threshold,
            "strict": strict,
        }
        whole, done, count = None, 0, 1_000
        while whole is None or done < len(rows):
            batch = rows[done : done + count]
            body = convert.to_json({"rows": batch})
            fitting = max(1, len(batch) * self._batch_bytes // len(body))
            if len(body) > 2 * self._batch_bytes and len(batch) > 1:
                count = fitting
                continue
            try:
                convert.refuse_infinity(batch, body)
                path = _path("models", name, "/predict")
                part = Prediction(
                    **self._json("POST", path, content=body, params=query, headers=_JSON)
                )
            except LinclfError as error:
                if error.code in ("body_too_large", "answer_too_large") and len(batch) > 1:
                    self._batch_bytes, count = len(body) // 2, len(batch) // 2
                    continue
                error.detail = convert.renumbered(error.detail, done)
                raise
            if whole is None:
                whole, query["version"] = part, part.version
            else:
                whole.extend(part)
            done, count = done + len(batch), fitting
        return whole

    def predict_csv(
        self, name: str, source: FilePath, destination: FilePath, **options: Any
    ) -> list[str]:
        """Scores a file of any size into another. Returns the warnings."""
        path = _path("models", name, "/predict-csv")
        with Path(source).open("rb") as file, replacing(destination) as out:
            response = self._send("POST", path, files={"file": file}, params=options, into=out)
            if "x-warnings" not in response.headers:
                raise ApiError(
                    "http_error", "The answer is not from linclf.", status=response.status_code
                )
        return list(orjson.loads(response.headers["x-warnings"]))

    def models(self) -> list[Document]:
        return list(self._pages("/models"))

    def versions(self, name: str) -> list[Document]:
        return list(self._pages(_path("models", name, "/versions")))

    def model(self, name: str, *, version: int | None = None) -> Document:
        return self._read(name, "", version)

    def schema(self, name: str, *, version: int | None = None) -> Document:
        return self._read(name, "/schema", version)

    def weights(self, name: str, *, version: int | None = None) -> Document:
        return self._read(name, "/weights", version)

    def importance(self, name: str, *, version: int | None = None) -> Document:
        return self._read(name, "/importance", version)

    def cost_history(self, name: str, *, version: int | None = None) -> list[float]:
        return list(self._read(name, "/cost-history", version)["costs"])

    def plot(
        self,
        name: str,
        kind: Literal[
            "cost",
            "decision-regions",
            "confusion",
            "weights",
            "importance",
            "effects",
            "calibration",
            "thresholds",
            "drift",
            "scatter",
        ],
        path: FilePath | None = None,
        **options: Any,
    ) -> bytes:
        """A model's picture, or for "scatter" a dataset's. A `path` ending in .svg gets SVG."""
        ending = f"/plots/{kind.replace('_', '-')}"
        route = _path("datasets" if kind == "scatter" else "models", name, ending)
        return self._fetch(route, path, options)

    def export(self, name: str, path: FilePath | None = None, **options: Any) -> bytes:
        """The model as .npz, or as ONNX if `path` ends in .onnx or `format="onnx"`."""
        return self._fetch(_path("models", name, "/export"), path, options)

    def import_model(self, name: str, path: FilePath, *, promote: bool = True) -> Document:
        route, content = _path("models", name, "/import"), Path(path).read_bytes()
        return self._json(
            "POST", route, content=content, params={"promote": promote}, repeatable=False
        )

    def promote(self, name: str, version: int) -> Document:
        return self._json("PUT", _path("models", name, "/live"), json={"version": version})

    def delete_model(self, name: str, *, version: int | None = None) -> None:
        ending = "" if version is None else f"/versions/{version:d}"
        self._send("DELETE", _path("models", name, ending), repeatable=False)

    def _json(self, method: str, path: str, **options: Any) -> Document:
        document: Document = parsed(self._send(method, path, **options))
        return document

    def _read(self, name: str, ending: str, version: int | None) -> Document:
        return self._json("GET", _path("models", name, ending), params={"version": version})

    def _fetch(self, route: str, path: FilePath | None, query: Document) -> bytes:
        if suffix := path and Path(path).suffix.lower()[1:]:
            query = {"format": suffix} | query
        content = self._send("GET", route, params=query).content
        if path:
            with replacing(path) as out:
                out.write(content)
        return content

    def _pages(self, path: str) -> Iterator[Document]:
        offset, total = 0, 1
        while offset < total:
            page = self._json("GET", path, params={"limit": 1_000, "offset": offset})
            yield from page["items"]
            offset, total = offset + page["limit"], page["total"]

    def _run(self, path: str, version: int | None = None, /, **request: Any) -> Document:
        return dict(self._job(path, version, request)["result"])

    def _job(self, path: str, version: int | None, request: Document) -> Document:
        """Starts a job and follows it, with a bar on a terminal. Ctrl-C cancels it."""
        headers = _JSON | {"Idempotency-Key": uuid.uuid4().hex}
        query = {"wait": 0.5, "version": version}
        job = self._json(
            "POST", path, content=convert.to_json(request), params=query, headers=headers
        )
        if job["result"] is None:
            job = self._follow(job)
        if job["status"] != "succeeded":
            cancelled = {"code": "cancelled", "detail": "The job was cancelled.", "status": 409}
            raise ApiError.of((job["error"] or cancelled) | {"job": job})
        return job

    def _follow(self, job: Document) -> Document:
        path = _path("jobs", job["id"])
        try:
            with share_bar(job["kind"]) as bar:
                while job["status"] in ("queued", "running"):
                    bar.update(job["progress"] - bar.n)
                    job = self._json("GET", path, params={"wait": 0.5, "costs_from": 2**30})
        except KeyboardInterrupt:
            with suppress(LinclfError):
                self._send("POST", f"{path}/cancel")
            raise
        return job if job["status"] == "succeeded" else self._json("GET", path)
