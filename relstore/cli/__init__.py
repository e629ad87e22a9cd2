"""The command line. Commands are thin, and import what is heavy only when they run."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import Any

import click

from relstore import __version__
from relstore._util.messages import did_you_mean, printable
from relstore.cli.terminal import clear_progress
from relstore.errors import OptionError, RelstoreError, StoreLockedError

_COMMANDS = {
    "demo": "demo:demo",
    "ingest": "ingest:ingest",
    "solve": "solve:solve",
    "cluster": "solve:cluster",
    "describe": "trust:describe",
    "assess": "trust:assess",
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

    def invoke(self, ctx: click.Context) -> Any:
        """The one place where errors become messages and exit codes."""
        try:
            return super().invoke(ctx)
        except RelstoreError as error:
            code = (
                LOCKED
                if isinstance(error, StoreLockedError)
                else MISUSED
                if isinstance(error, OptionError)
                else FAILED
            )
            message = "Error: " + "\n".join(map(printable, str(error).split("\n")))
        except MemoryError:
            code, message = (
                FAILED,
                "Error: Out of memory. The store is unchanged. Try --min-ties or --dimensions.",
            )
        except (KeyboardInterrupt, RuntimeError) as error:
            # DuckDB turns Ctrl-C during a query into a RuntimeError.
            if not isinstance(error, KeyboardInterrupt) and "interrupted" not in str(error).lower():
                raise
            code, message = INTERRUPTED, "Interrupted. Earlier tables and runs are whole."
        finally:
            clear_progress()
        click.echo(message, err=True)
        raise click.exceptions.Exit(code)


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
