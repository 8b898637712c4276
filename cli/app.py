import importlib
import os
import sys
from typing import Any

import click

# Each command's module is imported only when it runs, so that none pays for another's libraries.
COMMANDS = {
    "view": "view",
    "info": "info",
    "locate": "locate",
    "diff": "diff",
    "attrs": "attrs",
    "recode": "recode",
    "convert": "convert",
    "check": "check",
    "fix": "check",
    "revert": "history",
    "history": "history",
    "samples": "samples",
    "desktop": "desktop",
}


class Commands(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        # On Windows click expands wildcards and variables in every word, which suits only lists of stores.
        return super().main(*args, windows_expand_args=sys.argv[1:2] in (["check"], ["view"]), **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(importlib.import_module(f".{COMMANDS[cmd_name]}", __package__), cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`chunkscope [STORE…]` is short for `chunkscope view [STORE…]`."""
        if not args or args[0] not in (*COMMANDS, "-h", "--help", "--version"):
            if args and args[0].isalpha() and not os.path.exists(args[0]):
                raise click.UsageError(
                    f"{args[0]!r} is neither a command nor a store. The commands are {', '.join(COMMANDS)}."
                )
            args = ["view", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        # Nothing here needs linear algebra, so numpy need not start threads for it.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        from ..io.errors import ChunkscopeError, explain
        from ..io.remote.url import without_secrets
        from .output import complain

        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            # It may repeat a URL that holds a token.
            raise click.UsageError(without_secrets(error.format_message()), error.ctx) from None
        except BrokenPipeError:
            raise
        except (ChunkscopeError, OSError, MemoryError) as error:
            complain(explain(error))
        except KeyboardInterrupt:
            complain("Interrupted; the store is unchanged. Run the same command to go on.")
        sys.exit(2)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="chunkscope")
def main() -> None:
    """Browse and edit N5, zarr and netCDF stores.

    With no command, `chunkscope [STORE…]` opens the window. Exit status 2 means refused or failed, with nothing
    changed.
    """
