"""Bounds on what one input may cost."""

from pydantic import BaseModel, Field

from linclf.memory import machine_bytes

MIB = 1 << 20


class Limits(BaseModel):
    max_upload_bytes: int = Field(
        default=16 << 30, gt=0, description="Size of a table, before and after decompression"
    )
    max_columns: int = Field(default=10_000, gt=0, description="Columns in a table")
    max_classes: int = Field(default=1_000, gt=1, description="Classes in a model")
    max_matrix_bytes: int | None = Field(
        default=None, gt=0, description="Size of the encoded rows and their scores"
    )
    max_model_bytes: int = Field(
        default=256 * MIB, gt=0, description="Size of a model, packed and unpacked"
    )
    max_grid_size: int = Field(default=256, gt=0, description="Candidates in one tuning job")
    memory_bytes: int | None = Field(
        default=None, gt=0, description="What one call may use. Unset: half of the machine's"
    )

    @property
    def working_bytes(self) -> int:
        return self.memory_bytes or machine_bytes() // 2


DEFAULT_LIMITS = Limits()
