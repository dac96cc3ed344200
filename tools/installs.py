"""Install each package as a user would, outside the checkout, and run it briefly.

Each gets a new environment, on a path with spaces, first from wheels and then from the git URL of
the last commit. The environment is read-only while it runs: ``python -m tools.installs``.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).parents[1]
POINTS = "trainer: {use: 'rlkernel.testing.points:Climber'}\nstop: {updates: 3}\n"
SENTENCES = "The gate is open.\nWe left at noon.\nRain is on the way.\nShe rang the bell twice.\n"
TRIALS = {
    "kernel": ["run points.yaml --out run", "evaluate run --trust", "new reward mine", "plugins"],
    "monitoring": [
        "run points.yaml observers.system={} observers.guard={} --out run",
        "report run --out report.html",
        "sweep points.yaml --try trainer.lr=0.01..0.1 --trials 1 --out sweep",
    ],
    "pcgrl": [
        "run pcgrl/zelda stop.updates=2 trainer.episodes=8 --out run",
        "pcgrl generate run -n 2 --raw --out levels.png",
    ],
    "distill": [
        "run distill/chat stop.updates=1 trainer.teacher=null trainer.batch_size=1 --out run",
        "distill chat run --prompt Hello --max-new-tokens 4",
    ],
    "voice_rl": [
        "run voice/noise stop.updates=2 trainer.data=sentences.txt --out run",
        "voice say run Hello --out said.wav",
    ],
}
BESIDE = {"voice_rl": ["piper-tts"]}


def call(*command, **options):
    ended = subprocess.run(command, capture_output=True, text=True, **options)
    if ended.returncode or "BROKEN" in ended.stdout:
        sys.exit(f"{' '.join(map(str, command))}\n{ended.stdout}{ended.stderr}")
    return ended.stdout


@contextlib.contextmanager
def read_only(folder):
    paths = [path for path in folder.rglob("*") if not path.is_symlink()]
    for path in paths:
        path.chmod(path.stat().st_mode & ~0o222)
    try:
        if os.access(folder / "pyvenv.cfg", os.W_OK):
            sys.exit("this user can write to read-only files; run it as another")
        yield
    finally:
        for path in paths:
            path.chmod(path.stat().st_mode | 0o200)


def requirements(name, wheels):
    """What the user asks pip for, by each route."""
    url = f"git+{ROOT.as_uri()}"
    wanted = {"wheels": [*wheels.glob("rlkernel-*.whl")], "git": [url]}
    if name != "kernel":
        wanted["wheels"] += [*wheels.glob(f"rlkernel_{name}-*.whl"), *BESIDE.get(name, [])]
        wanted["git"] += [f"{url}#subdirectory=plugins/{name}", *BESIDE.get(name, [])]
    return wanted


def try_out(name, folder, wheels):
    environment = folder / f"for {name}"
    venv.create(environment, with_pip=True)
    programs = environment / ("Scripts" if os.name == "nt" else "bin")
    pip = [programs / "python", "-m", "pip"]
    for route, wanted in requirements(name, wheels).items():
        call(*pip, "uninstall", "-y", "rlkernel", f"rlkernel_{name}")
        call(*pip, "install", "--no-compile", "-c", ROOT / "constraints.txt", *wanted)
        has_torch = "torch==" in call(*pip, "freeze")
        assert has_torch == (name not in {"kernel", "monitoring"})
        (work := folder / f"{name} from {route}").mkdir()
        (work / "points.yaml").write_text(POINTS)
        (work / "sentences.txt").write_text(SENTENCES)
        with read_only(environment):
            for trial in TRIALS[name]:
                call(programs / "rlkernel", *trial.split(), cwd=work)
        print(f"{name}, from {route}: ran, {'with' if has_torch else 'without'} torch", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=TRIALS, default=[*TRIALS])
    with tempfile.TemporaryDirectory(suffix=" with spaces") as scratch:
        wheels, projects = Path(scratch, "dist"), [ROOT, *ROOT.glob("plugins/*/")]
        call(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", wheels, *projects)
        for name in parser.parse_args().only:
            try_out(name, Path(scratch), wheels)


if __name__ == "__main__":
    main()
