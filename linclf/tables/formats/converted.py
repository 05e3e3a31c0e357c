"""A workbook or JSON as CSV, so that it gets all the care that a CSV does."""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from typing import IO

from linclf.errors import InputError, LimitError
from linclf.limits import MIB, Limits
from linclf.tables.formats.containers import copied
from linclf.tables.profile import FileType

_LEAST_MEMORY = 100 * MIB


@dataclass(frozen=True)
class Converted:
    csv: IO[bytes]
    numbers: list[int]  # the columns that hold typed numbers
    warnings: list[str]
    sheet: str | None = None
    has_names: bool = False


def convert(file: IO[bytes], kind: FileType, sheet: str | None, limits: Limits) -> Converted:
    memory = max(int(0.8 * limits.working_bytes), _LEAST_MEMORY)
    # -P: a folder named linclf where the user stands must not shadow this package.
    command = [sys.executable, "-P", "-m", "linclf.tables.formats.to_csv", kind, sheet or ""]
    command += [str(limits.max_columns), str(memory)]
    file.seek(0)
    with (
        copied(file, limits.max_upload_bytes) as given,
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(command, stdin=given, stdout=subprocess.PIPE, stderr=errors) as process,
    ):
        assert process.stdout
        try:
            csv = copied(process.stdout, limits.max_upload_bytes)
        except BaseException:
            process.kill()
            raise
        has_failed = process.wait()
        errors.seek(0)
        said = errors.read()
    if has_failed and (has_failed < 0 or b"emory" in said):
        raise LimitError(
            "table_too_large",
            f"Reading this file needs over {memory:,} bytes of memory. Save the table as CSV, "
            "which is read in batches, or clear the sheet's far cells.",
        )
    if has_failed:
        raise InputError("not_a_table", f"The {kind} file is damaged. Save the table as CSV.")
    report = json.loads(said.splitlines()[-1])
    if "error" in report:
        raise InputError(*report["error"])
    return Converted(csv, **report)
