"""Times that cannot be read as dates, or that make no sense as dates."""

import difflib
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...attributes.value import number_text
from ...changes import Change
from ...changes.rewriting import ReplaceValues
from ...conventions.time import LONGEST_UNITS, Clock
from ...engine.grid import whole
from ...formats.netcdf import default_fill
from ...nodes import Array
from ..finding import Severity
from ..references import find_variable
from ..registry import Fault, Offer, Proof, Stage, rule
from ..subject import Subject
from ..tally import held
from ..values import as_stored, masking, same

_CALENDARS = (
    "standard",
    "gregorian",
    "proleptic_gregorian",
    "julian",
    "noleap",
    "365_day",
    "all_leap",
    "366_day",
    "360_day",
)
_UNCHECKED_CALENDARS = ("none", "utc", "tai")
_UNITS = ("days", "hours", "minutes", "seconds", "milliseconds", "microseconds", "nanoseconds")
_LONG_UNITS = {"month": 1, "mon": 1, "year": 12, "yr": 12}
_SINCE = re.compile(r"\s*([A-Za-z_]+?)[\s_]+(since|after|from|ref)(?:[\s_]+|(?=\d)|$)(.*?)\s*", re.IGNORECASE)
_LONGEST_AXIS = 5_000_000


def _letters(name: str) -> str:
    """What is left of a calendar's name without punctuation, "day" and "calendar"."""
    return re.sub("days?$", "", re.sub("[^a-z0-9]|calendar", "", name.lower()))


def _has_unchecked_calendar(subject: Subject) -> bool:
    return subject.text("calendar").lower() in _UNCHECKED_CALENDARS or "month_lengths" in subject.attrs


def _failure(units: str, calendar: str) -> str | None:
    try:
        return None if Clock.parse(units, calendar) else "it is not of the form “days since 2000-01-01”"
    except ValueError as error:
        return str(error)


def _is_time(subject: Subject) -> bool:
    units = subject.text("units")
    return subject.array.dtype.kind in "iuf" and len(units) <= LONGEST_UNITS and _SINCE.fullmatch(units) is not None


@rule(
    "time-calendar", Stage.TYPES, Severity.ERROR, "xarray refuses the whole file; netCDF4.num2date fails", blocks=True
)
def time_calendar(subject: Subject) -> Iterator[Fault]:
    """The calendar is not one of CF's. Correcting it is certain if it differs from one only in punctuation or a
    plural, such as `365_days`, `no_leap` or `360`.
    """
    if not _is_time(subject) or "calendar" not in subject.attrs:
        return
    given = subject.record.attributes["calendar"].text
    if given.lower() in _CALENDARS or _has_unchecked_calendar(subject):
        return
    exact = [name for name in _CALENDARS if _letters(name) == _letters(given)]
    near = exact or difflib.get_close_matches(given.lower(), _CALENDARS, 3) or ["standard", "noleap", "360_day"]
    proof = Proof.METADATA if exact else Proof.NONE
    offers = [subject.setting(name, f'Set the calendar to "{name}"', {"calendar": name}, proof) for name in near]
    yield Fault(f"The calendar {given!r} is not one of CF's.", offers)


@rule(
    "time-units",
    Stage.VALUES,
    Severity.ERROR,
    "xarray refuses the whole file, or leaves the times as numbers",
    blocks=True,
)
def time_units(subject: Subject) -> Iterator[Fault]:
    """Time units cannot be decoded: `since` is spelled otherwise, the unit is unknown, or the reference is no date in
    the calendar. Respelling `since`, and taking the date from the variable that the units name, are certain.
    """
    calendar = subject.text("calendar")
    if not _is_time(subject) or _has_unchecked_calendar(subject):
        return
    units = subject.text("units")
    unit, word, epoch = _parts(units)
    is_long = unit.lower().rstrip("s") in (*_LONG_UNITS, "week")
    near = difflib.get_close_matches(unit.lower(), _UNITS, 2, 0.7)
    is_unit = _failure(f"{unit} since 2000-01-01", calendar) is None
    if not (is_unit or is_long or near):
        return  # such as "metres from the coast"
    failure = _failure(f"{'days' if is_long else unit} since {epoch}", calendar)
    if "since" in units.split() and not failure:
        return
    if word.lower() != "since" and failure:
        return  # such as "days after sowing"

    def setting(name: str, text: str, proof: Proof = Proof.NONE) -> Offer | None:
        is_valid = _failure(text.replace(unit, "days", 1) if is_long else text, calendar) is None
        return subject.setting(name, f'Set the units to "{text}"', {"units": text}, proof) if is_valid else None

    if not failure:
        offer = setting("respell", f"{unit} since {epoch}", Proof.METADATA)
        yield Fault(f"The units {units!r} are not spelled as readers need, with “since” between spaces.", [offer])
        return
    offers = [] if is_unit or is_long else [setting(name, f"{name} since {epoch}") for name in near]
    if date := _date_in_variable(subject, epoch):
        offers.append(setting("inline", f"{unit} since {date}", Proof.METADATA))
        failure = f"they name the variable {epoch} in place of its date"
    offers += [setting(date[:10], f"{unit} since {date}") for date in _dates_meant(epoch)]
    for other in ("proleptic_gregorian", "360_day", "all_leap"):
        if not any(offers) and _failure(units, other) is None:
            offers.append(
                subject.setting(other, f'Set the calendar to "{other}", which has that date', {"calendar": other})
            )
    is_date_like = (
        any(offers) or re.search(r"\d", epoch) or "calendar" in subject.attrs or "time" in subject.node.name.lower()
    )
    yield Fault(
        f"The units {units!r} cannot be decoded: {failure}.", offers, None if is_date_like or is_unit else Severity.NOTE
    )


def _parts(units: str) -> tuple[str, str, str]:
    match = _SINCE.fullmatch(units)
    assert match
    return match[1], match[2], match[3]


def _date_in_variable(subject: Subject, name: str) -> str | None:
    source = find_variable(subject.node, name)
    if source is None or source.problem or not 0 < source.size <= 64:
        return None
    values = source.meaning.decode(source.read(whole(source.shape), tolerant=True).values).compressed()
    if len(values) != 1:
        return None
    if source.meaning.clock:
        return source.meaning.clock.text(values[0])
    date = values[0].decode("ascii", "replace") if isinstance(values[0], bytes) else str(values[0])
    return date.strip() if values.dtype.kind in "OSUM" else None


def _dates_meant(epoch: str) -> Iterator[str]:
    """The ISO dates that another spelling could stand for."""
    if match := re.fullmatch(r"(\d{4})[/._]?(\d\d?)[/._]?(\d\d?)(?:[ T_](.*))?", epoch):
        yield f"{match[1]}-{match[2]:0>2}-{match[3]:0>2} {match[4] or ''}".strip()
    elif match := re.fullmatch(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})(.*)", epoch):
        yield from dict.fromkeys(
            f"{match[3]}-{m:0>2}-{d:0>2}{match[4]}" for d, m in (match.group(1, 2), match.group(2, 1))
        )
    elif match := re.fullmatch(r"(\d{4})(?:-(\d\d?))?", epoch):
        yield f"{match[1]}-{match[2] or '1':0>2}-01"


@rule(
    "time-in-months", Stage.TIME, Severity.ERROR, "xarray refuses the whole file; udunits takes a month for 30.44 days"
)
def time_in_months(subject: Subject) -> Iterator[Fault]:
    """Times are counted in months or years, which have no fixed length outside the 360-day calendar, or in weeks,
    which cftime lacks. If calendar months are meant, the values and their bounds can be rewritten as days.
    """
    units, calendar = subject.text("units"), subject.text("calendar")
    if not _is_time(subject) or _failure(units, calendar) is None:
        return
    unit, _, epoch = _parts(units)
    singular, days = unit.lower().rstrip("s"), f"days since {epoch}"
    if "since" not in units.split() or singular not in (*_LONG_UNITS, "week") or _failure(days, calendar):
        return
    clock = Clock.parse(days, calendar)
    assert clock
    bounds = find_variable(subject.node, subject.text("bounds") or subject.text("climatology"))
    arrays = [subject.array, *([bounds] if bounds and bounds.attrs.get("units", units) == units else [])]
    changes: list[Change] = []
    for array in arrays:
        if (change := _in_days(subject.about(array), clock, singular)) is None:
            changes = []
            break
        changes += [
            change,
            *subject.about(array).setting("", "", {"units": days} if "units" in array.attrs else {}).changes,
        ]
    offers = [
        Offer("days", f"Take them as calendar {singular}s, and rewrite them as {days}", changes) if changes else None
    ]
    if singular == "month":
        offers.append(
            subject.setting(
                "360_day", 'Set the calendar to "360_day", where each month has 30 days', {"calendar": "360_day"}
            )
        )
    reason = (
        "which cftime does not know"
        if singular == "week"
        else f"which have no fixed length in the {clock.calendar} calendar"
    )
    yield Fault(f"The units {units!r} count in {unit.lower()}, {reason}.", offers)


def _in_days(subject: Subject, clock: Clock, unit: str) -> Change | None:
    """None if the array's type cannot hold the days."""
    array, tally, start = subject.array, subject.scan.tally, clock.date(0)

    def month_start(months: int) -> float:
        year, month = divmod(start.year * 12 + start.month - 1 + months, 12)
        first = start.replace(year=year, month=month + 1, day=1)
        return (first - start).total_seconds() / 86400 + min(start.day, first.daysinmonth) - 1

    def to_days(number: Any) -> float:
        if unit == "week":
            return 7 * number
        months, part = divmod(number * _LONG_UNITS[unit], 1)
        begins = month_start(int(months))
        return begins + part * (month_start(int(months) + 1) - begins)

    def step(values: np.ndarray) -> np.ndarray:
        known, result = ~array.meaning.is_marker(values) & (np.abs(values.astype("f8")) < 1e6), values.copy()
        distinct, places = np.unique(values[known], return_inverse=True)
        result[known] = np.array([to_days(number) for number in distinct.tolist()])[places]
        return result

    try:
        ends = [] if tally is None or tally.low is None else [to_days(tally.low), to_days(tally.high)]
    except (ValueError, OverflowError):
        return None
    is_narrow = array.dtype.itemsize < 4 and not subject.scan.is_complete
    if array.meaning.is_packed or is_narrow or any(held(end, array.dtype) is None for end in ends):
        return None
    return ReplaceValues(array.path, f"rewrite the {unit}s as days", step)


@rule("time-overflow", Stage.TIME, Severity.WARNING, "netCDF4.num2date fails; xarray too, except for NaT")
def time_overflow(subject: Subject) -> Iterator[Fault]:
    """A time is too large to be a date, and is not declared missing: most often NaT, the smallest int64, cast to a
    float. It can be declared, or replaced with the marker that is.
    """
    array, tally, clock = subject.array, subject.scan.tally, subject.array.meaning.clock
    if clock is None or tally is None or array.meaning.is_packed:
        return
    for number in dict.fromkeys(n for n in (*tally.sentinels, tally.low, tally.high) if n is not None):
        value = as_stored(subject, number)
        is_nat = array.dtype.itemsize == 8 and number == -(2**63)
        if (is_nat or clock.text(value).endswith("(no date)")) and not same(value, default_fill(array.dtype)):
            if np.ma.getmaskarray(array.meaning.decode(np.array([value]))).any():
                continue
            # xarray itself writes NaT this way, with no marker.
            is_xarrays = is_nat and array.dtype.kind == "i"
            yield Fault(
                f"It holds {number_text(value)}, which is no date in {clock}, and is not declared as missing.",
                masking(subject, value),
                Severity.NOTE if is_xarrays else None,
                topic=number_text(value),
            )


@rule("time-repeats", Stage.TIME, Severity.WARNING, "xarray cannot select, align or resample by it")
def time_repeats(subject: Subject) -> Iterator[Fault]:
    """A time coordinate has the same stamp more than once, as after joining files that overlap. Which step to keep
    is not for a repair to decide. Stamps that only go backwards are a note.
    """
    array: Array = subject.array
    clock = array.meaning.clock
    if array.dimension_names != (array.name,) or not (clock or array.dtype.kind == "M") or array.size > _LONGEST_AXIS:
        return
    reading = array.read(whole(array.shape), tolerant=True)
    values = reading.values
    if gaps := reading.missing + [part for part, _ in reading.damaged]:
        values = values[values != values[gaps[0]][0]]  # the fill also pads a chunk that is only partly written
    stamps = array.meaning.decode(values).compressed()
    stamps = stamps[(stamps == stamps) & (stamps != default_fill(stamps.dtype))]
    distinct, counts = np.unique(stamps, return_counts=True)
    if len(repeated := distinct[counts > 1]):
        first = clock.text(repeated[0]) if clock else str(repeated[0])
        hint = " float32 may be too coarse for them." if array.dtype == np.float32 and abs(repeated[0]) > 2**23 else ""
        yield Fault(
            f"{len(stamps) - len(distinct):,} of its {len(stamps):,} stamps repeat another, first {first}.{hint}"
        )
    elif (stamps[1:] < stamps[:-1]).any() and (stamps[1:] > stamps[:-1]).any():
        yield Fault("Its stamps are not in order.", severity=Severity.NOTE)
