"""Bounds on what one input may cost."""

from pydantic import BaseModel, Field

MIB = 1 << 20


class Limits(BaseModel):
    max_upload_bytes: int = Field(
        default=512 * MIB, gt=0, description="Size of a table, before and after decompression"
    )
    max_columns: int = Field(default=10_000, gt=0, description="Columns in a table")
    max_classes: int = Field(default=1_000, gt=1, description="Classes in a model")
    max_matrix_bytes: int = Field(
        default=4096 * MIB, gt=0, description="Size of the encoded rows and their scores"
    )
    max_model_bytes: int = Field(
        default=256 * MIB, gt=0, description="Size of a model, packed and unpacked"
    )
    max_grid_size: int = Field(default=256, gt=0, description="Candidates in one tuning job")


DEFAULT_LIMITS = Limits()
