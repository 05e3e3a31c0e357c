"""Every setting. Each is read from the environment as LINCLF_ and its name in capitals."""

import re
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from linclf.limits import MIB, Limits


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(
        env_prefix="LINCLF_", env_ignore_empty=True, hide_input_in_errors=True
    )

    host: str = Field(default="127.0.0.1", description="Address to listen on")
    port: int = Field(default=8000, ge=1, le=65535, description="Port to listen on")
    data_dir: Path = Field(default=Path("linclf-data"), description="Where everything is kept")
    workers: int = Field(default=1, ge=1, description="API processes")
    embedded_worker: bool = Field(default=True, description="Start a training worker too")
    root_path: str = Field(default="", pattern=r"^(/[\w.~-]+)*/?$", description="Path prefix")
    model: Path | None = Field(default=None, description="An .npz, or a folder of them, to serve")

    api_key: SecretStr | None = None
    predict_key: SecretStr | None = None
    cors_origins: str = ""

    database_url: SecretStr | None = None
    storage_url: str | None = Field(default=None, pattern=r"^s3://[^/]+")
    storage_ambient_credentials: bool = False

    memory_bytes: int | None = Field(default=None, gt=0, description="For all its processes")
    max_json_bytes: int = Field(default=16 * MIB, gt=0)
    max_json_depth: int = Field(default=32, ge=4, le=200)
    max_queue_depth: int = Field(default=100, gt=0)
    max_job_seconds: float = Field(default=3600, gt=0)

    job_concurrency: int | None = Field(default=None, ge=1)
    worker_timeout_seconds: float = Field(default=6, ge=1)
    worker_idle_seconds: float = Field(default=300, ge=0)
    job_retention_days: float = Field(default=30, gt=0)
    traffic_retention_days: float = Field(default=30, ge=1, le=10_000)
    outage_seconds: float = Field(default=900, ge=0)
    client_timeout_seconds: float = Field(default=30, ge=1)
    drain_seconds: int = Field(default=20, ge=1)

    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("root_path")
    @classmethod
    def _without_final_slash(cls, path: str) -> str:
        if re.match(r"/(models|datasets|jobs|v2|static|docs|metrics|cross-validations)(/|$)", path):
            raise ValueError(
                "it starts as one of linclf's own routes does; use another, such as /ml"
            )
        return path.rstrip("/")

    @field_validator("port", mode="before")
    @classmethod
    def _not_a_service_link(cls, port: object) -> object:
        """Kubernetes sets LINCLF_PORT to an address wherever a Service is named linclf."""
        return 8000 if str(port).startswith("tcp://") else port

    @field_validator("database_url")
    @classmethod
    def _postgresql(cls, url: SecretStr | None) -> SecretStr | None:
        if url is None:
            return None
        scheme, _, rest = url.get_secret_value().partition("://")
        if scheme.partition("+")[0] not in ("postgres", "postgresql"):
            raise ValueError("use a postgresql:// address, or leave it unset for SQLite")
        # People paste a password as it is, with marks that libpq would take for the URL's own.
        if given := re.fullmatch(r"([^:/@]*):((?:(?!\?\w+=).)*)@(.*)", rest):
            rest = f"{given[1]}:{quote(unquote(given[2]), safe='')}@{given[3]}"
        place, mark, query = rest.partition("?")
        return SecretStr(f"postgresql://{place}{mark}{query.replace('+', '%20')}")


class StartError(Exception):
    """The service cannot start. The message is for the operator."""
