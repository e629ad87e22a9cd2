"""The command line. Commands are thin, and import what is heavy only when they run."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import Any

import click

from relstore import __version__
from relstore._util.messages import did_you_mean, disk_advice, printable
from relstore.cli.terminal import clear_progress, print_in_utf8, warnings_as_notes
from relstore.errors import OptionError, RelstoreError, StoreLockedError
from relstore.storage import commits

_COMMANDS = {
    "demo": "demo:demo",
    "ingest": "ingest:ingest",
    "solve": "solve:solve",
    "cluster": "solve:cluster",
    "describe": "trust:describe",
    "assess": "trust:assess",
    "place": "place:place",
    "similar": "ask:similar",
    "explain": "ask:explain",
    "evaluate": "ask:evaluate",
    "query": "ask:query",
    "report": "report:report",
    "export": "manage:export",
    "info": "manage:info",
    "drop": "manage:drop",
    "simulate": "simulate:simulate",
    "completion": "manage:completion",
}

FAILED, MISUSED, LOCKED, INTERRUPTED = 1, 2, 3, 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS and not ctx.resilient_parsing:
            ctx.fail(f"There is no command {cmd_name!r}.{did_you_mean(cmd_name, _COMMANDS)}")
        return resolve_name(f"relstore.cli.{_COMMANDS[cmd_name]}") if cmd_name in _COMMANDS else None

    def main(self, *arguments: Any, **keywords: Any) -> Any:
        print_in_utf8()
        return super().main(*arguments, **keywords)

    def invoke(self, ctx: click.Context) -> Any:
        """The one place where errors become messages and exit codes."""
        commits_before = commits.count()
        try:
            with warnings_as_notes():
                return super().invoke(ctx)
        except (KeyboardInterrupt, Exception) as error:
            if not (failure := _failure(error)):
                raise
        finally:
            clear_progress()
        code, message = failure
        if commits.count() > commits_before:
            message += " The change to the store was made before that, and stands."
        elif code == INTERRUPTED:
            message += " Earlier tables and runs are whole."
        click.echo("\n".join(map(printable, message.split("\n"))), err=True)
        raise click.exceptions.Exit(code)


def _failure(error: BaseException) -> tuple[int, str] | None:
    """The exit code and message for an error that is not a fault of relstore's, nor one that click reports."""
    match error:
        case StoreLockedError():
            return LOCKED, f"Error: {error}"
        case OptionError():
            return MISUSED, f"Error: {error}"
        case RelstoreError():
            return FAILED, f"Error: {error}"
        case MemoryError():
            return FAILED, "Error: Out of memory. Close other programs, or work on less data."
        case OSError() if not isinstance(error, BrokenPipeError):
            return FAILED, f"Error: {error}.{disk_advice(str(error))}"
        case KeyboardInterrupt():
            return INTERRUPTED, "Interrupted."
        case RuntimeError() if "interrupted" in str(error).lower():  # DuckDB's word for Ctrl-C during a query
            return INTERRUPTED, "Interrupted."
    return None


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="relstore")
def main() -> None:
    """Who is like whom, and what are the groups? For any table of ties.

    \b
    Example:
      relstore ingest votes.parquet
      relstore solve
      relstore query "select * from clusters"

    \b
    Exit codes: 0 done, 1 bad input or store, 2 bad options, 3 store locked, 130 interrupted.
    """
