"""CF time: numbers since a date, in any calendar."""

import re
import warnings
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np

_UNITS = re.compile(r"\s*(\w+)\s+since\s+(\S.*?)\s*", re.IGNORECASE)
LONGEST_UNITS = 2048
"""Longer text is not taken for time units, since matching it takes time that grows with its square."""
_NANOSECONDS = ("nanoseconds", "nanosecond", "ns")


@dataclass(frozen=True)
class Clock:
    unit: str
    epoch: str
    calendar: str

    @classmethod
    def parse(cls, units: Any, calendar: Any) -> "Clock | None":
        """None if the units are not a time. Raises ValueError if they try to be and fail."""
        match = _UNITS.fullmatch(units) if isinstance(units, str) and len(units) <= LONGEST_UNITS else None
        if match is None:
            return None
        clock = cls(match[1].lower(), match[2], str(calendar or "standard").strip().lower())
        try:
            clock.date(0)
        except (TypeError, OverflowError, AttributeError) as error:
            raise ValueError(f"{clock.epoch!r} is not a date") from error
        return clock

    def __str__(self) -> str:
        return f"{self.unit} since {self.epoch}, {self.calendar} calendar"

    def date(self, numbers: Any) -> Any:
        import cftime

        unit = self.unit
        if unit in _NANOSECONDS:  # cftime ends at microseconds
            numbers, unit = np.floor_divide(numbers, 1000), "microseconds"
        with warnings.catch_warnings(action="ignore"):
            return cftime.num2date(numbers, f"{unit} since {self.epoch}", self.calendar)

    @property
    def seconds(self) -> float:
        """The length of the unit."""
        return 1e-9 if self.unit in _NANOSECONDS else (self.date(1) - self.date(0)).total_seconds()

    def conversion_to(self, other: "Clock") -> tuple[np.longdouble, np.longdouble]:
        """The factor and the shift that turn this clock's numbers into the other's."""
        own, others = (np.longdouble(round(clock.seconds * 1e9)) for clock in (self, other))
        shift = np.longdouble((self.date(0) - other.date(0)) // timedelta(microseconds=1)) * 1000
        return own / others, shift / others

    def dates(self, numbers: np.ma.MaskedArray) -> np.ma.MaskedArray:
        """cftime dates. A number that is no date in this calendar is masked."""
        flat, dates = numbers.data.reshape(-1), np.empty(numbers.size, object)
        mask = np.ma.getmaskarray(numbers).reshape(-1) | ~np.isfinite(flat)
        try:
            dates[~mask] = self.date(flat[~mask])
        except (ValueError, OverflowError):
            for position in np.flatnonzero(~mask):
                try:
                    dates[position] = self.date(flat[position])
                except (ValueError, OverflowError):
                    mask[position] = True
        return np.ma.MaskedArray(dates.reshape(numbers.shape), mask.reshape(numbers.shape))

    def text(self, number: Any) -> str:
        try:
            date = self.date(number) if np.isfinite(number) else None
        except (ValueError, OverflowError):
            date = None
        return f"{number} (no date)" if date is None else date.isoformat(" ").removesuffix(" 00:00:00")
