"""The ``rlkernel pcgrl`` command group."""

import click

from rlkernel_pcgrl.commands.check import check
from rlkernel_pcgrl.commands.convert import convert
from rlkernel_pcgrl.commands.generate import generate
from rlkernel_pcgrl.commands.init import init
from rlkernel_pcgrl.commands.pack import pack
from rlkernel_pcgrl.commands.train import train


@click.group(commands=[init, train, generate, pack, check, convert])
def pcgrl() -> None:
    """Train level generators, generate or pack levels, and check or convert level files."""
