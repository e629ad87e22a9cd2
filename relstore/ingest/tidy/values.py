"""Turn a column of cells into numbers. An absent cell becomes null; anything doubtful is refused."""

from collections.abc import Callable

import polars as pl

from relstore._util.messages import a_few
from relstore.errors import InputError, OptionError
from relstore.ingest.formats import Source
from relstore.ingest.formats.cell_text import id_text
from relstore.ingest.formats.source import quoted
from relstore.ingest.tidy.layout import Layout

Locate = Callable[[int], str]

ABSENT = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"]
# These stand for an empty cell too, but in a column of codes they may well be codes.
DASHES = ["-", "–", "—", ".", "none"]
MARKS = dict.fromkeys(["x", "×", "✓", "✔", "yes", "true"], 1.0) | dict.fromkeys(["no", "false"], 0.0)
_TYPOGRAPHIC = dict(zip("−－．，０１２３４５６７８９", "--.,0123456789", strict=True))


def is_absent(text: pl.Series) -> pl.Series:
    """Which cells are empty, or say that there is no value."""
    return text.str.strip_chars().str.to_lowercase().is_in(ABSENT).fill_null(True)


def holds_words(column: pl.Series) -> bool:
    """Whether most cells are names or other words, rather than numbers, marks or blanks."""
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return False
    text = id_text(column).drop_nulls()
    words = read_numbers(text, ".").is_null() & read_numbers(text, ",").is_null() & ~is_absent(text)
    return 2 * (words & ~text.str.to_lowercase().is_in([*MARKS, *DASHES])).sum() > len(text)


def column_values(source: Source, layout: Layout, names: tuple[str, ...]) -> pl.Series:
    """The values in the one column that is named; without one, all 1."""
    if names:
        column = source.frame.get_column(names[0])
        return parse_values(column, source, layout, lambda row: source.locate(row, column.name))
    if layout.recode:
        raise OptionError("--recode needs a column of codes. Name it with --value, or --weight for links.")
    return pl.repeat(1.0, source.frame.height, dtype=pl.Float64, eager=True)


def parse_values(cells: pl.Series, source: Source, layout: Layout, locate: Locate) -> pl.Series:
    """Finite Float64 values, null where a cell is absent. `locate` names a cell by its index."""
    if layout.recode:
        return _recoded(id_text(cells), layout.codes(), locate)
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        values = cells.cast(pl.Float64)
    elif cells.dtype in (pl.String, pl.Categorical, pl.Enum):
        values = _from_text(cells.cast(pl.String), layout.decimal, source.semicolons, locate)
    else:
        raise InputError(f"{locate(0)}: values must be numbers, not {cells.dtype}. Choose another column.")
    if cells.dtype.is_integer() or values.is_finite().all():
        return values
    infinite = values.is_infinite().arg_true()
    if len(infinite):
        raise InputError(
            f"{locate(infinite[0])}: {quoted(cells[infinite[0]])} is not a finite number. "
            "Correct it, or leave the cell empty."
        )
    return values.fill_nan(None)


def are_codes(text: pl.Series) -> bool:
    """Whether a number would lose how a cell starts, as of the postcode 02134 or the phone number +4420..."""
    return text.str.contains(r"^(\+\d{5}|-?0\d)").any()


def as_numbers(text: pl.Series, decimal: str) -> pl.Series | None:
    """The column as numbers, if every cell that is not null is one. Whole numbers keep all their digits."""
    if not text.count():
        return None
    for dtype in (pl.Int64, pl.Int128):
        if (numbers := text.cast(dtype, strict=False)).count() == text.count():
            if dtype == pl.Int64:
                return numbers
            numbers = numbers.cast(pl.Decimal(38, 0), strict=False)  # the widest integer that DuckDB takes
            return numbers if numbers.count() == text.count() else None
    has_comma = text.str.contains(",", literal=True).any()
    numbers = read_numbers(text, decimal) if has_comma else text.cast(pl.Float64, strict=False)
    return numbers if numbers.count() == text.count() and numbers.is_finite().all() else None


def read_numbers(text: pl.Series, decimal: str) -> pl.Series:
    """Numbers written with this decimal mark, with or without thousands marks; null for other text."""
    thousands = "," if decimal == "." else "."
    text = text.str.strip_chars().str.replace_many(_TYPOGRAPHIC)
    # Accounts write (2.25) or 2.25- for -2.25. Without a mark inside, (2) may be a note and 2- a grade.
    text = text.str.replace(r"^(?:\((\d+[.,][\d.,]+)\)|(\d+[.,][\d.,]+)-)$", "-${1}${2}")
    grouped = text.str.contains(rf"^[+-]?[1-9]\d{{0,2}}([{thousands}\s'’]\d{{3}})+([{decimal}]\d*)?$")
    text = text.str.replace_all(rf"[{thousands}\s'’]", "").zip_with(grouped.fill_null(False), text)
    if decimal == ",":
        text = text.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    return text.cast(pl.Float64, strict=False)


def _from_text(cells: pl.Series, decimal: str | None, semicolons: bool, locate: Locate) -> pl.Series:
    values = cells.cast(pl.Float64, strict=False)
    points_in_doubt = decimal == "," or (semicolons and decimal is None)
    if values.null_count() == cells.null_count() and not (
        points_in_doubt and cells.str.contains(".", literal=True).any()
    ):
        return values
    # The slow rules run once for each distinct text.
    texts = cells.unique(maintain_order=True)
    texts = texts.filter(~is_absent(texts) & ~texts.str.to_lowercase().is_in(DASHES))
    marks = (
        texts.str.strip_chars()
        .str.to_lowercase()
        .replace_strict(MARKS, default=None, return_dtype=pl.Float64)
    )
    readings = {mark: read_numbers(texts, mark).fill_null(marks) for mark in decimal or ".,"}

    def place(wrong: pl.Series) -> str:
        text = texts.filter(wrong)[0]
        return f"{locate((cells == text).arg_true()[0])}: {quoted(text)}"

    numbers = _agreed_reading(texts, readings, semicolons, place)
    return cells.replace_strict(texts, numbers, default=None, return_dtype=pl.Float64)


def _agreed_reading(
    texts: pl.Series, readings: dict[str, pl.Series], semicolons: bool, place: Callable[[pl.Series], str]
) -> pl.Series:
    """The reading, by decimal point or by decimal comma, that the column as a whole supports."""
    unreadable = pl.DataFrame(readings).select(pl.all_horizontal(pl.all().is_null())).to_series()
    if unreadable.any():
        raise InputError(
            f"{place(unreadable)} is not a number. Correct it, leave the cell empty, or map codes to "
            "numbers with --recode. If the column is not one of values, name the right one with --value "
            "(with --wide: --object and --setting, --levels for answers in words, or --header-rows)."
        )
    if len(readings) == 1:
        return next(iter(readings.values()))
    point, comma = readings["."], readings[","]
    if point.has_nulls() and comma.has_nulls():
        raise InputError(
            f"{place(point.is_null())} has a decimal comma, but {place(comma.is_null())} has a decimal "
            "point. Write all the numbers one way."
        )
    differ = (point != comma).fill_null(False)
    has_comma = texts.str.contains(",", literal=True)
    if comma.has_nulls():
        return point
    # 1,234 is a decimal beside 1,5 or between semicolons. 1.234 is one unless semicolons say otherwise.
    unexpected = ~has_comma & (not semicolons) if point.has_nulls() else has_comma != semicolons
    doubtful = differ & unexpected
    if doubtful.any():
        raise InputError(
            f"{place(doubtful)} may have a decimal mark or a thousands mark. "
            "Say which mark is the decimal one with --decimal . or --decimal ,"
        )
    return comma if point.has_nulls() or semicolons else point


def _recoded(cells: pl.Series, codes: dict[str, float | None], locate: Locate) -> pl.Series:
    by_key: dict[str | float, float | None] = {}
    for code, value in codes.items():
        if by_key.setdefault(_code_key(code), value) != value:
            raise OptionError(f"--recode gives the code {quoted(code)} two values. Keep one.")
    cells = cells.fill_null("")
    texts = cells.unique(maintain_order=True)
    for code in codes.keys() - set(texts):  # then "1, 2, 3" is three codes, as "No, not really" is one
        for part in code.split(", "):
            by_key.setdefault(_code_key(part), codes[code])
    keys = [_code_key(text) for text in texts]
    unmapped = texts.filter(pl.Series([key not in by_key for key in keys]) & ~is_absent(texts))
    if len(unmapped):
        raise InputError(
            f"{locate((cells == unmapped[0]).arg_true()[0])}: --recode has no value for the codes "
            f"{a_few(unmapped.sort(), 20)}. Map every code, to a number or to NA."
        )
    values = pl.Series([by_key.get(key) for key in keys], dtype=pl.Float64)
    return cells.replace_strict(texts, values, return_dtype=pl.Float64)


def _code_key(code: str) -> str | float:
    """1, 01 and 1.0 are one code."""
    try:
        number = float(code)
    except ValueError:
        return code.strip()
    return number if number == number else "NaN"
