"""The ``rlkernel pcgrl train`` command, which takes the flags of RAPCG-MetaRL's script."""

import importlib.metadata
from pathlib import Path
from typing import Any

import click

import rlkernel
from rlkernel.cli import overrides_argument, print_outcome
from rlkernel_pcgrl.commands.parameters import single_option
from rlkernel_pcgrl.envs.core import seeds
from rlkernel_pcgrl.envs.tiles.task import TileTask
from rlkernel_pcgrl.envs.tiles.tuned import TIMESTEPS
from rlkernel_pcgrl.sb3 import tuned
from rlkernel_pcgrl.sb3.hyperparameters import Hyperparameters

_GAMES = ["zelda", "sokoban", "binary"]
_REPRESENTATIONS = ["narrow", "turtle", "wide"]
_PAIRS = [f"{game}-{representation}" for game in _GAMES for representation in _REPRESENTATIONS]
_COUNT = click.IntRange(1)
_MIN_UPDATES = 50
_INPUTS = ("observation", "look_ahead", "goal_inputs")


def _choice(names: list[str]) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)


@click.command()
@single_option(
    "--game",
    type=_choice(_GAMES + _PAIRS),
    metavar="GAME",
    help="zelda, sokoban or binary; zelda-narrow sets both.  [default: zelda]",
)
@click.option("--representation", type=_choice(_REPRESENTATIONS), help="[default: narrow]")
@click.option("--algorithm", type=_choice(["ppo", "a2c", "sac"]), help="[default: ppo]")
@click.option("--timesteps", type=_COUNT, help="Env steps in all.")
@click.option("--n-steps", type=_COUNT, help="Steps of each env in one update (PPO, A2C).")
@click.option("--batch-size", type=_COUNT, help="Samples in one gradient step (PPO, SAC).")
@click.option(
    "--lr", "learning_rate", type=click.FloatRange(0, min_open=True), help="The learning rate."
)
@click.option("--n-envs", type=_COUNT, help="Envs stepped together.")
@click.option("--device", default="cpu", show_default=True, help="cpu, auto, mps, cuda or cuda:N.")
@click.option("--seed", type=int, default=0, show_default=True)
@click.option("--experiment-name", metavar="NAME", help="The run goes to runs/NAME.")
@click.option("--checkpoint-freq", type=_COUNT, help="Env steps between checkpoints.")
@click.option(
    "--sokoban-penalty", type=click.FloatRange(0), help="For an unsolvable level.  [default: 25]"
)
@click.option("--no-solvability-tuning", is_flag=True, help="Use gym-pcgrl's goal weights.")
@click.option("--no-gpu-monitoring", is_flag=True, help="Sample the CPU and memory, but no GPU.")
@click.option("--evaluate", is_flag=True, help="Then print the reward and length of 10 episodes.")
@click.option("--deterministic", is_flag=True, help="Take the likeliest actions in those episodes.")
@single_option(
    "--load-model",
    type=click.Path(exists=True, path_type=Path),
    help="Start from a run's weights, or a model.zip's.",
)
@overrides_argument
def train(overrides: tuple[str, ...], evaluate: bool, deterministic: bool, **flags: Any) -> None:
    """Train with flags in place of a config. Those left out take tuned values."""
    if deterministic and not evaluate:
        _notice("--deterministic applies only to --evaluate")
    name = flags["experiment_name"]
    if name is not None and (name in {"", ".."} or Path(name).name != name):
        raise click.BadParameter("it names one folder under runs/", param_hint="--experiment-name")
    recipe, settings = _translate(flags)
    directory = rlkernel.run(recipe, [settings, *overrides], out=name and Path("runs", name))
    if evaluate and directory.status() == "finished":
        _evaluate(directory, deterministic)
    print_outcome(directory)


def _notice(text: str) -> None:
    click.echo(f"Notice: {text}, and is ignored.", err=True)


def _loaded(source: Path | None) -> tuple[dict[str, Any], str | None]:
    """Return the env and the algorithm of a run that these flags could have made."""
    config = rlkernel.RunDirectory(source).config() if source and source.is_dir() else {}
    env = config.get("env") or {}
    if env.get("use") != "pcgrl" or env["game"]["use"] not in _GAMES:
        return {}, None
    return env | {"game": env["game"]["use"]}, config["trainer"]["algorithm"]


def _translate(flags: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Translate the flags into a recipe and its overrides. A loaded run gives the defaults."""
    game, _, suffix = (flags["game"] or "").partition("-")
    if suffix and flags["representation"] not in {None, suffix}:
        raise click.UsageError(
            f"--game {flags['game']} contradicts --representation {flags['representation']}"
        )
    loaded, its_algorithm = _loaded(flags["load_model"])
    game = game or loaded.get("game", "zelda")
    representation = suffix or flags["representation"] or loaded.get("representation", "narrow")
    algorithm = flags["algorithm"] or its_algorithm or "ppo"
    timesteps = flags["timesteps"] or TIMESTEPS[game, representation][algorithm]
    settings: dict[str, Any] = {
        "name": flags["experiment_name"] or f"{game}-{representation}-{algorithm}",
        "seed": flags["seed"],
        "device": flags["device"],
        "stop": {"steps": timesteps},
        "validate": {"every_updates": timesteps, "in_short_runs": 2},
        "checkpoint.every_steps": flags["checkpoint_freq"],
    }
    inputs = {"observation": "features" if representation == "wide" else "action_features"}
    if loaded.get("representation") == representation:
        inputs = {name: loaded[name] for name in _INPUTS if name in loaded}
    settings |= {f"env.{name}": value for name, value in inputs.items()}
    task = TileTask(game=game, representation=representation, **inputs)  # type: ignore[arg-type]
    settings |= _trainer(flags, algorithm, task, timesteps) | _rewards(flags, game, task)
    if "system" in importlib.metadata.entry_points(group="rlkernel.observers").names:
        settings["observers.system"] = {"gpu": not flags["no_gpu_monitoring"]}
    return f"pcgrl/{game}-{representation}".removesuffix("-wide"), settings


def _trainer(
    flags: dict[str, Any], algorithm: Any, task: TileTask, timesteps: int
) -> dict[str, Any]:
    given = {
        name: flags[name]
        for name in ("n_steps", "batch_size", "learning_rate", "n_envs")
        if flags[name]
    }
    inapplicable = {"a2c": "batch_size", "sac": "n_steps"}.get(algorithm, "")
    if given.pop(inapplicable, None):
        _notice(f"--{inapplicable.replace('_', '-')} does not apply to {algorithm.upper()}")
    # The tuned number of envs would spend a short run in a handful of updates.
    bare = Hyperparameters(algorithm=algorithm)
    default: Any = tuned.fill(bare, tuned.values(bare, task))
    most = timesteps // (_MIN_UPDATES * given.get("n_steps", default.n_steps))
    if "n_envs" not in given and most < default.n_envs:
        given["n_envs"] = max(1, most)
        if algorithm == "ppo":
            given.setdefault("batch_size", max(16, default.batch_size * most // default.n_envs))
    if algorithm != "ppo":  # The recipe's horizon suits any algorithm, but its batches are PPO's.
        given = dict.fromkeys(["n_steps", "batch_size", *tuned.inapplicable(algorithm)]) | given
    given |= {"algorithm": algorithm, "initial_weights": flags["load_model"]}
    return {f"trainer.{name}": value for name, value in given.items()}


def _rewards(flags: dict[str, Any], game: str, task: TileTask) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    if "solvability" in task.rules.presets and not flags["no_solvability_tuning"]:
        # Under these weights one sokoban edit can pay over a thousand.
        settings |= {"rewards.level_quality.log_gaps": True, "trainer.normalize": "rewards"}
        settings["rewards.level_quality.preset"] = "solvability"
    penalty = flags["sokoban_penalty"]
    if game == "sokoban":  # At the weight that the recipes give level_quality.
        settings["rewards.unsolvable"] = {"weight": 0.1} | (
            {} if penalty is None else {"penalty": penalty}
        )
        # With the wide recipe's bonuses, SAC stops at a playable level and never risks a win.
        bold = {"playable_bonus": 2, "goal_bonus": 30, "weights.dist-win": 0}
        settings |= {f"rewards.level_quality.{name}": value for name, value in bold.items()}
    elif penalty is not None:
        _notice(f"--sokoban-penalty does not apply to {game}")
    return settings


def _evaluate(directory: rlkernel.RunDirectory, deterministic: bool) -> None:
    trainer: Any
    with rlkernel.load(directory, {"trainer.deterministic": deterministic}, trust=True) as trainer:
        rewards, lengths = trainer.evaluator.episodes(trainer.policy_fn(), 10, seeds.EVALUATION)
    click.echo(
        f"Over 10 episodes with {'the likeliest' if deterministic else 'sampled'} actions: "
        f"mean reward {rewards.mean():.2f} ± {rewards.std():.2f}, "
        f"mean length {lengths.mean():.1f} ± {lengths.std():.1f}\n"
    )
