"""The hash by which a dataset, and a model that trained on it, know a file."""

import hashlib
from typing import Any


def file_digest(file: Any) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()
