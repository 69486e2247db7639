"""The `shm` command. Each subcommand's module is imported only when it runs."""

import pkgutil
import sys
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from shm_core import registry
from shm_core.errors import ShmError
from shm_core.hookspecs import Plugin

COMMANDS = (
    Plugin("run", "Inspect a part: find, verify and report hidden damage.", "shm_core.cli.run:run"),
    Plugin("compare", "Set a measurement beside its twin, to validate the model.", "shm_core.cli.compare:compare"),
    Plugin("plan", "Before a test, see what it could find.", "shm_core.cli.plan:plan"),
    Plugin("simulate", "Make training cases with the twin.", "shm_core.cli.learn:simulate"),
    Plugin("train", "Train a model on simulated cases.", "shm_core.cli.learn:train"),
    Plugin("evaluate", "Score a model on cases that it was not trained on.", "shm_core.cli.evaluate:evaluate"),
    Plugin("view", "Open a result in an interactive 3D window.", "shm_core.cli.view:view"),
)


class _LazyGroup(TyperGroup):
    def _offers(self) -> dict[str, Plugin]:
        return registry.offers("command") | {command.name: command for command in COMMANDS}

    def list_commands(self, ctx: Any) -> list[str]:
        return sorted(self._offers())

    def get_command(self, ctx: Any, name: str) -> Any:
        """Enough to list the command in the help."""
        offer = self._offers().get(name)
        return offer and TyperCommand(name, help=offer.summary)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if name is None:
            return name, command, rest
        target = pkgutil.resolve_name(self._offers()[name].target)
        if isinstance(target, typer.Typer):
            return name, typer.main.get_group(target), rest
        single = typer.Typer(add_completion=False)
        single.command(name)(target)
        return name, typer.main.get_command(single), rest


app = typer.Typer(cls=_LazyGroup, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def _shm() -> None:
    """Find damage hidden inside a part from what a camera sees on its surface."""


def main() -> None:
    try:
        app()
    except ShmError as error:
        sys.exit(f"error: {error}")
