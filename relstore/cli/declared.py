"""Command-line options from their declarations in `relstore.options`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import click

from relstore.options.declaration import (
    ByMode,
    Choice,
    Flag,
    Number,
    Option,
    Repeated,
    TableWeights,
    Whole,
    flag,
)

Command = Callable[..., Any]


def with_options(declared: Mapping[str, Option], *only: str) -> Callable[[Command], Command]:
    """Give a command the declared options, or just those named. One that the user leaves out is None."""

    def decorate(command: Command) -> Command:
        for name in reversed(only or list(declared)):
            option = declared[name]
            usual = (
                f"from the data, or {option.default} where a measure is named"
                if option.chosen
                else option.default
            )
            default = "" if usual is None else f" Default: {usual}."
            settings = {"metavar": option.metavar, "help": option.help + default, **_parsing(option)}
            command = click.option(flag(name), name, **settings)(command)
        return command

    return decorate


def _parsing(option: Option) -> dict[str, Any]:
    match option.kind:
        case Flag():
            return {"is_flag": True}
        case Repeated():
            return {"multiple": True}
        case TableWeights():
            return {"multiple": True, "callback": _table_weights}
        case ByMode(each):
            return {
                "multiple": True,
                "callback": partial(_by_mode, int if isinstance(each, Whole) else float),
            }
        case Choice(names):
            return {"type": click.Choice(list(names))}
        case Whole():
            return {"type": int}
        case Number():
            return {"type": float}
    return {}


def _by_mode(
    number: Callable[[str], float], context: click.Context, parameter: click.Parameter, given: tuple[str, ...]
) -> float | dict[str, float] | None:
    try:
        if len(given) == 1 and "=" not in given[0]:
            return number(given[0])
        return {mode: number(value) for mode, value in (pair.rsplit("=", 1) for pair in given)} or None
    except ValueError:
        raise click.BadParameter("give one number for all modes, or MODE=NUMBER for each of some.") from None


def _table_weights(
    context: click.Context, parameter: click.Parameter, given: tuple[str, ...]
) -> dict[str, float] | None:
    try:
        return {name: float(weight) for name, weight in (pair.rsplit("=", 1) for pair in given)} or None
    except ValueError:
        raise click.BadParameter("write it as TABLE=NUMBER, such as authors=2.") from None
