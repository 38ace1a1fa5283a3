"""Lists of records that are also tables."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import msgspec
from msgspec import inspect

if TYPE_CHECKING:
    import polars as pl


class Rows[Record: msgspec.Struct](list[Record]):
    def __init__(self, kind: type[Record], records: Iterable[Record]) -> None:
        super().__init__(records)
        self._kind = kind

    @property
    def frame(self) -> pl.DataFrame:
        """With the same columns and types even if it is empty. A field that is a record or a list is JSON text."""
        import polars as pl  # it is slow to load, and the commands have no use for it

        kinds: dict[type, pl.DataType] = {
            inspect.IntType: pl.Int64(),
            inspect.BoolType: pl.Boolean(),
            inspect.DateTimeType: pl.Datetime("us", "UTC"),
            **dict.fromkeys([inspect.FloatType, inspect.DecimalType], pl.Float64()),
            **dict.fromkeys([inspect.StrType, inspect.EnumType, inspect.LiteralType], pl.String()),
        }
        columns = []
        for field in inspect.type_info(self._kind).fields:  # type: ignore[attr-defined]
            kind = kinds.get(type(field.type.types[0] if isinstance(field.type, inspect.UnionType) else field.type))
            values = [getattr(record, field.name) for record in self]
            values = values if kind else [msgspec.json.encode(each).decode() for each in values]
            columns.append(pl.Series(field.name, values, kind or pl.String, strict=False))
        return pl.DataFrame(columns)

    def _repr_html_(self) -> str:
        return self.frame._repr_html_()
