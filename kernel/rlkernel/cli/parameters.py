"""Arguments and options that mean the same in every command."""

import click


def _checkpoint(_context: click.Context, _option: click.Parameter, text: str) -> int | str:
    if not text.isdecimal() and text.lower() not in {"best", "last"}:
        raise click.BadParameter(f"expected best, last or an update's number, got {text!r}")
    return int(text) if text.isdecimal() else text.lower()


overrides_argument = click.argument("overrides", nargs=-1, metavar="[KEY=VALUE]...")
checkpoint_option = click.option(
    "--checkpoint",
    default="best",
    metavar="N|last",
    callback=_checkpoint,
    help="Use this checkpoint in place of the best one.",
)
force_option = click.option(
    "--force", is_flag=True, help="Replace files that exist. An input is never replaced."
)
trust_option = click.option(
    "--trust", is_flag=True, help="Run the code, and call the servers, that the run names."
)
