"""Links among entities of one mode, from a list of them or from a square matrix."""

from dataclasses import replace

import polars as pl

from relstore._util.messages import a_few, counted
from relstore.errors import InputError, OptionError
from relstore.ingest.formats import Source
from relstore.ingest.formats.cell_text import id_text
from relstore.ingest.formats.source import quoted
from relstore.ingest.tidy.advice import SAMPLE_ROWS, refusal
from relstore.ingest.tidy.columns import by_name
from relstore.ingest.tidy.layout import Layout


def with_stated_direction(source: Source, layout: Layout) -> tuple[Source, Layout]:
    """Gephi's edge lists say in a column Type whether each link is directed."""
    for name in () if layout.directed or layout.wide else by_name(source, "type"):
        stated = set(id_text(source.frame.get_column(name).unique()).str.to_lowercase())
        if stated == {"directed"}:
            note = f"The column {quoted(name)} says that the links are directed."
            return source.noting(note), layout.replace(directed=True)
        if stated == {"directed", "undirected"}:
            raise InputError(
                f"{source.label} mixes directed and undirected links (column {quoted(name)}). List each undirected "
                "link both ways and add --directed, or keep one kind with --where."
            )
    return source, layout


def are_two_modes(source: Source) -> bool:
    """Whether the columns source and target share no id, though each repeats some: people and their clubs."""
    sources, targets = (source.frame.get_column(by_name(source, end)[0]) for end in ("source", "target"))
    # In a network of one mode, the first rows nearly always settle it.
    for rows in (SAMPLE_ROWS, source.frame.height):
        starts, ends = (id_text(ids.head(rows).unique()).str.strip_suffix(".0") for ids in (sources, targets))
        if starts.is_in(ends.implode()).any():
            return False
    return min(len(starts), len(ends)) > 1 and max(len(starts), len(ends)) < source.frame.height


def links_of_matrix(source: Source, cells: Source, layout: Layout) -> Source:
    """The cells of a square matrix as links, with a null weight where there is none."""
    frame = one_id_type(cells.frame.rename({"object": "source", "setting": "target", "value": "weight"}))
    rows, columns = frame["source"].unique(), frame["target"].unique()
    only_rows, only_columns = (
        rows.filter(~rows.is_in(columns.implode())),
        columns.filter(~columns.is_in(rows.implode())),
    )
    if len(only_rows) or len(only_columns):
        raise InputError(
            f"{source.label} is no square matrix of links: {a_few(only_rows.sort()) or 'nothing'} has only a row, and "
            f"{a_few(only_columns.sort()) or 'nothing'} only a column. Give rows and columns the same names; or, if "
            "they are different kinds of entity, leave out --links."
        )
    frame = frame.with_columns(pl.col("weight").replace(0, None))
    if not layout.directed and not _is_symmetric_or_half(frame):
        problem = f"{source.label} is not symmetric: the link from a to b differs from that from b to a."
        raise refusal(problem, source, layout, ("For directed links", {"directed": True}))
    if not layout.directed:  # the two halves hold the same links, which no rule for repeats should add up
        is_first = smaller_id_first(frame, False).select(pl.struct(pl.all()).is_first_distinct()).to_series()
        return replace(cells, frame=frame).keep(is_first)
    return replace(cells, frame=frame)


def _is_symmetric_or_half(cells: pl.DataFrame) -> bool:
    """Whether each link has its mirror image, or else all are on one side of the diagonal."""
    links = cells.filter(pl.col("weight").is_not_null(), pl.col("source") != pl.col("target"))
    mirrored = links.rename({"source": "target", "target": "source"})
    if not links.join(mirrored, on=links.columns, how="anti").height:
        return True
    order = cells["source"].unique(maintain_order=True)
    starts, ends = (links[end].replace_strict(order, range(len(order))) for end in ("source", "target"))
    return (starts < ends).n_unique() == 1


def without_self_links(cells: Source) -> Source:
    loops = cells.frame["source"] == cells.frame["target"]
    if loops.all():
        raise InputError(f"{cells.label} has only self-links. Check --source and --target.")
    dropped = cells.frame["weight"].filter(loops).count()
    cells = cells.keep(~loops)
    return cells.noting(f"Dropped {counted(dropped, 'self-link')}.") if dropped else cells


def repeats_agree(links: pl.DataFrame) -> bool:
    return links.n_unique() == links.drop("weight").n_unique()


def smaller_id_first(frame: pl.DataFrame, directed: bool) -> pl.DataFrame:
    """Undirected links with the smaller id first."""
    if directed:
        return frame
    source, target = frame["source"], frame["target"]
    ordered = source < target if source.dtype.is_numeric() else id_text(source) < id_text(target)
    if ordered.all():
        return frame
    return frame.with_columns(
        source=source.zip_with(ordered, target), target=target.zip_with(ordered, source)
    )


def one_id_type(frame: pl.DataFrame) -> pl.DataFrame:
    """Both ends of a link are in one id space, so they need one dtype."""
    source, target = frame["source"], frame["target"]
    widths = [len(end.dtype.fields) if isinstance(end.dtype, pl.Struct) else 1 for end in (source, target)]
    if widths[0] != widths[1]:
        raise OptionError("--source and --target must name the same number of columns.")
    if isinstance(source.dtype, pl.Struct) and isinstance(target.dtype, pl.Struct):
        target = target.struct.rename_fields(source.struct.fields)
    if source.dtype == target.dtype:
        return frame.with_columns(target=target)
    if source.dtype.is_integer() and target.dtype.is_integer():
        common = pl.concat([end.head(0).to_frame("id") for end in (source, target)], how="vertical_relaxed")
        return frame.with_columns(pl.col("source", "target").cast(common.dtypes[0]))
    return frame.with_columns(source=id_text(source), target=id_text(target))
