"""The `tracesift` command. Each subcommand is a module of this package, imported only when it is needed."""

import io
import os
import sys
from importlib import import_module
from typing import Any, NoReturn

import click

from tracesift.errors import TracesiftError
from tracesift.version import __version__

_COMMANDS = ("analyze", "capture", "untangle", "triage", "signatures", "serve", "bot")
_USAGE_ERROR = 2
_INTERRUPTED = 130
_CLOSED_PIPE = 141


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{cmd_name}").command if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        # click's own handling of these two prints a message, and exits 1 as `--check` does.
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(_INTERRUPTED)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(_CLOSED_PIPE)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="tracesift", message="%(prog)s %(version)s")
def group() -> None:
    """Says why a training job died or hung, from its log."""


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        sys.exit(group.main(prog_name="tracesift", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(_USAGE_ERROR)
    except click.ClickException as error:
        _fail(error.format_message())
    except TracesiftError as error:
        _fail(str(error))
    except MemoryError:
        _fail("ran out of memory")
    except click.Abort:
        sys.exit(_INTERRUPTED)


def _fail(message: str) -> NoReturn:
    printable = "".join(character if character.isprintable() else " " for character in message)
    click.echo(f"tracesift: {printable}", err=True)
    sys.exit(_USAGE_ERROR)
