"""Turn a column of times into numbers, dates or timestamps. A date that can be read two ways is refused."""

from collections.abc import Callable
from datetime import datetime

import polars as pl

from relstore.errors import InputError, OptionError
from relstore.ingest.formats.cell_text import id_text
from relstore.ingest.formats.source import quoted
from relstore.ingest.tidy.values import Locate, as_numbers, is_absent, read_numbers

_TIMESTAMP = pl.Datetime("us")
_ISO_FORMS = ("%Y-%m-%d", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAY = r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+"
_DATE_AND_CLOCK = (
    r"^(?<date>.+?)(?:(?:t|,?\s+(?:at\s+)?)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?"
    r"\s*(?:(?<half>[ap])\.?m\.?)?\s*(?:z|utc|gmt)?\s*(?:(?<sign>[+-])(?<zone>\d\d?)(?::?(?<zone_minutes>\d\d))?)?)?$"
)
_FIELDS = r"^(?<first>\d+|[a-z]+)(?<mark>[-/.,\s]+)(?<second>\d+|[a-z]+)(?:[-/.,\s]+(?<third>\d+))?\.?$"
DATE_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_EXCEL_DAY_ZERO, _EXCEL_LAST_DAY = datetime(1899, 12, 30), 2_958_465  # the end of the year 9999
_CENTURY_PIVOT = 69  # as in POSIX: the year 68 is 2068, and 69 is 1969

Place = Callable[[pl.Series], str]  # names the first cell that holds one of the marked texts


def parse_times(
    cells: pl.Series, form: str | None, decimal: str, locate: Locate
) -> tuple[pl.Series, str | None]:
    """Times as Int64, Float64, Date or Datetime, null where a cell is empty; and the form that was used.

    `form` is an order of day, month and year, `excel` for its serial days, or a strftime pattern.
    Times with a zone are put in UTC.

    >>> parse_times(pl.Series(["25/12/2024", "03/04/2025"]), None, ".", str)[0].cast(pl.String).to_list()
    ['2024-12-25', '2025-04-03']
    """
    is_literal = form is not None and form not in DATE_ORDERS
    if is_literal and form != "excel" and "%" not in str(form):
        raise OptionError(
            f"--time-format is {form!r}, but must be dmy, mdy, ymd, excel, or a pattern like %Y%m%d."
        )
    if cells.dtype in (pl.Date, pl.Datetime) or (cells.dtype.is_numeric() and not is_literal):
        return _standard(cells), form
    cells = id_text(cells)
    texts = cells.drop_nulls().unique(maintain_order=True)
    texts = texts.filter(~is_absent(texts))

    def place(marked: pl.Series) -> str:
        text = texts.filter(marked)[0]
        return f"{locate((cells == text).arg_true()[0])}: {quoted(text)}"

    if form == "excel":
        times = _from_serial_days(texts, decimal, place)
    elif is_literal:
        times = _by_pattern(texts, str(form), place)
    elif (numbers := as_numbers(texts, decimal)) is not None:
        times = numbers
    elif (iso := _as_iso(texts)) is not None:
        times = iso
    else:
        times, form = _as_written(texts, form, place)
    times = _standard(times)
    return cells.replace_strict(texts, times, default=None, return_dtype=times.dtype), form


def _standard(times: pl.Series) -> pl.Series:
    """The plainest type that holds the times, so that a workbook, a frame and a CSV file agree."""
    if times.dtype == pl.Date:
        return times
    if times.dtype == pl.Datetime:
        times = times.cast(_TIMESTAMP)
        return times.dt.date() if (times.dt.truncate("1d") == times).all() else times
    if times.dtype.is_float():
        times = times.set(~times.is_finite().fill_null(False), None)
    whole = times.cast(pl.Int64, strict=False)
    return whole if whole.eq_missing(times).all() else times.cast(pl.Float64)


def _from_serial_days(texts: pl.Series, decimal: str, place: Place) -> pl.Series:
    days = read_numbers(texts, decimal)
    if (wrong := ~days.is_between(1, _EXCEL_LAST_DAY).fill_null(False)).any():
        raise InputError(
            f"{place(wrong)} is not one of Excel's numbers for days. Correct it, or --time-format."
        )
    return pl.select(
        _EXCEL_DAY_ZERO + pl.duration(seconds=(pl.lit(days) * 86_400).round().cast(pl.Int64))
    ).to_series()


def _by_pattern(texts: pl.Series, pattern: str, place: Place) -> pl.Series:
    try:
        times = texts.str.to_datetime(pattern, time_unit="us", strict=False)
    except pl.exceptions.PolarsError as error:
        raise OptionError(f"--time-format {pattern!r} cannot be used: {str(error).splitlines()[0]}") from None
    if times.has_nulls():
        raise InputError(f"{place(times.is_null())} does not fit --time-format {pattern!r}. Correct either.")
    return times


def _as_iso(texts: pl.Series) -> pl.Series | None:
    """The quick way for what programs write, of which there may be millions."""
    if not texts.str.contains(r"^\d{4}-").all():
        return None
    for pattern in _ISO_FORMS:
        if texts.head(1).str.to_datetime(pattern, strict=False).count():
            times = texts.str.to_datetime(pattern, time_unit="us", strict=False)
            return None if times.has_nulls() else times
    return None


def _as_written(texts: pl.Series, order: str | None, place: Place) -> tuple[pl.Series, str | None]:
    plain = texts.str.strip_chars().str.to_lowercase().str.replace(_WEEKDAY, "")
    parts = plain.str.extract_groups(_DATE_AND_CLOCK).struct.unnest()
    written = parts["date"].unique()
    readings = {
        name: parts["date"].replace_strict(written, _dates(written, name, asked=bool(order)))
        for name in ([order] if order else DATE_ORDERS)
    }
    dates, order = _agreed_dates(readings, place)
    times = dates.cast(_TIMESTAMP) + parts.select(_clock()).to_series()
    if times.has_nulls():
        raise InputError(f"{place(times.is_null())} is no time of day. Correct it.")
    return times, order


def _dates(written: pl.Series, order: str, asked: bool) -> pl.Series:
    """Each text as a date with its numbers in this order, or null. A month's name or a full year overrides it."""
    written = (
        written.str.replace(r"(\d)(st|nd|rd|th)\b( of)?", "${1}")
        .str.replace(r"^(\d\d?)([a-z]{3})(\d+)$", "${1} ${2} ${3}")  # as Stata and SAS write: 05jan2024
        .str.replace(r"^q([1-4])[-/ ](\d{4})$", "${2}q${1}")
        .str.replace(r"^(\d{4})-? ?q", "${1} q")
        .str.replace_many(["q1", "q2", "q3", "q4"], ["1", "4", "7", "10"])  # a quarter's first month
    )
    fields = written.str.extract_groups(_FIELDS).struct.unnest()
    first, second, third, mark = (pl.col(name) for name in ("first", "second", "third", "mark"))
    by_order = {"dmy": (third, second, first), "mdy": (third, first, second), "ymd": (first, second, third)}
    # Unless asked, nobody means 03.04.2025 for March, or 03/04/25 for 2003.
    customary = {"dmy": pl.lit(True), "mdy": mark != ".", "ymd": (mark == "-") & (third.str.len_chars() == 2)}
    dates = (
        pl.when(first.str.contains(r"^\d{4}$"))
        .then(_date(first, second, third.fill_null("1")))
        .when(third.is_null())
        .then(pl.when(second.str.contains(r"^\d{4}$")).then(_date(second, first, pl.lit("1"))))
        .when(first.str.contains("[a-z]"))
        .then(_date(*by_order["mdy"]))
        .when(second.str.contains("[a-z]") & (not asked or order != "ymd"))
        .then(_date(*by_order["dmy"]))
        .when(customary[order] | asked)
        .then(_date(*by_order[order]))
    )
    return fields.select(dates).to_series()


def _date(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    century = pl.when(year >= str(_CENTURY_PIVOT)).then(pl.lit("19")).otherwise(pl.lit("20"))
    year = pl.when(year.str.len_chars() == 2).then(century + year).when(year.str.len_chars() == 4).then(year)
    month = month.str.head(3).replace({name: str(number) for number, name in enumerate(_MONTHS, 1)})
    return pl.concat_str(year, month, day, separator="-").str.to_date("%Y-%m-%d", strict=False)


def _agreed_dates(readings: dict[str, pl.Series], place: Place) -> tuple[pl.Series, str | None]:
    """The one reading that fits every date; and its order, if that made a difference."""
    fitting = {order: dates for order, dates in readings.items() if not dates.has_nulls()}
    if not fitting:
        unreadable = pl.DataFrame(readings).select(pl.all_horizontal(pl.all().is_null())).to_series()
        if unreadable.any():
            raise InputError(
                f"{place(unreadable)} is no date, or the column mixes numbers and dates. Write it like "
                "2025-04-03 or 2025-04-03 14:30, or give its pattern with --time-format, such as %Y%m%d."
            )
        raise InputError(
            f"{place(readings['mdy'].is_null())} and {place(readings['dmy'].is_null())} have day and month "
            "in different orders. Write all the dates one way."
        )
    (order, dates), *others = fitting.items()
    for other, other_dates in others:
        if (differ := dates != other_dates).any():
            raise InputError(
                f"{place(differ)} may be {dates.filter(differ)[0]} or {other_dates.filter(differ)[0]}, and no "
                f"other date settles it. Add --time-format {order} for {DATE_ORDERS[order]}, or "
                f"--time-format {other} for {DATE_ORDERS[other]}."
            )
    return dates, None if others else order


def _clock() -> pl.Expr:
    """The time since midnight in UTC; null for one that no clock shows."""
    hour, minute, zone, zone_minutes = (
        pl.col(name).cast(pl.Int64).fill_null(0) for name in ("hour", "minute", "zone", "zone_minutes")
    )
    second = pl.col("second").str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)
    half = pl.col("half")
    hour = pl.when(half.is_null() | (hour > 12)).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    ahead = (60 * zone + zone_minutes) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    since = pl.duration(
        minutes=60 * hour + minute - ahead, microseconds=(second * 1e6).round().cast(pl.Int64)
    )
    return pl.when((hour <= 24) & (minute < 60) & (second < 61)).then(since)
