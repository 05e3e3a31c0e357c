"""Every kind of input."""

from typing import Annotated

from pydantic import Field

from linclf.inputs.base import Input
from linclf.inputs.category import CategoryInput
from linclf.inputs.date import DateInput
from linclf.inputs.number import NumberInput
from linclf.inputs.text import TextInput
from linclf.tables.profile import ColumnProfile

AnyInput = Annotated[
    NumberInput | CategoryInput | DateInput | TextInput, Field(discriminator="kind")
]


def input_type(column: ColumnProfile, is_categorical: bool) -> type[Input]:
    if column.kind in ("date", "text") and not is_categorical:
        return DateInput if column.kind == "date" else TextInput
    is_number = column.kind == "number" and not (is_categorical or column.is_checkbox)
    return NumberInput if is_number else CategoryInput
