"""The settings that say how a file is written."""

import re
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from bakeoff.errors import SettingError
from bakeoff.parts import Part


def known_encoding(name: str) -> str:
    try:
        "text".encode(name)
    except LookupError, ValueError:
        raise SettingError(
            f"unknown encoding '{name}'. Common ones are utf-8, cp932, cp1252 and utf-16."
        ) from None
    return name


def _usable_pattern(pattern: str) -> str:
    day = datetime(2024, 11, 1, tzinfo=UTC)
    try:
        usable = datetime.strptime(day.strftime(pattern), pattern).date() == day.date()
    except ValueError, re.error:
        usable = False
    if not usable:
        raise SettingError(f"'{pattern}' is no date pattern. Write one such as %d/%m/%Y.")
    return pattern


class Notation(Part):
    """How a table is written, where the file itself can't say."""

    encoding: Annotated[str, AfterValidator(known_encoding)] = Field(
        "utf-8", description="A text file's encoding, such as cp932 or utf-16."
    )
    sheet: str | None = Field(
        None, description="A workbook's sheet. Needed only if several have the columns."
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark. Needed only where numbers such as 1,234 are ambiguous."
    )
    date_format: Annotated[str, AfterValidator(_usable_pattern)] | None = Field(
        None, description="A pattern such as `%d/%m/%Y`. Needed only where dates are ambiguous."
    )
    missing: tuple[str, ...] = Field(
        (), description="Further spellings of a missing value, such as `unknown` or `-999`."
    )

    @property
    def needs_text(self) -> bool:
        """These settings are matched against a cell's text, even if it was stored as a number."""
        return bool(self.missing or self.date_format or self.decimal == ",")
