"""Draw the voice manual's spectrograms and learning curves, from the runs that its pages name."""

import argparse
from pathlib import Path

import numpy as np
import soundfile

import rlkernel
from rlkernel_voice_rl.audio import spectra
from rlkernel_voice_rl.metrics import pitch
from tools.pictures.figures import figure

_SECONDS, _TOP_HZ, _HOP, _RANGE_DB = 4, 8000, 256, 70


def spectrograms(run, name, titles, *, with_spectra=False):
    """Draw the start of a run's ``before.wav`` and ``after.wav``, on one scale of decibels."""
    read = [soundfile.read(run / f"artifacts/clips/{each}.wav") for each in ("before", "after")]
    rate = read[0][1]
    hertz = spectra.frequencies(rate, _HOP)
    shown = hertz <= _TOP_HZ
    powers = [spectra.power(audio, _HOP)[:, shown] for audio, _ in read]
    peak = max(power.max() for power in powers)
    columns = 3 if with_spectra else 2
    with figure(f"voice/images/{name}.jpg", 1, columns, size=(9, 2.8), sharey=True) as row:
        for axes, power, title in zip(row, powers, titles, strict=False):
            levels = _decibels(power / peak)
            image = axes.imshow(
                levels[: _SECONDS * rate // _HOP].T,
                origin="lower",
                aspect="auto",
                extent=(0, _SECONDS, 0, _TOP_HZ / 1000),
                cmap="magma",
                vmin=-_RANGE_DB,
                vmax=0,
            )
            axes.set(xlabel="seconds", title=title)
        row[0].set(ylabel="kHz")
        row[0].figure.colorbar(image, ax=row[1], format="%d dB")
        if with_spectra:
            before, after = (_decibels(power.mean(0) / peak) for power in powers)
            smooth = np.convolve(np.pad(after - before, 4, "edge"), np.ones(9) / 9, "valid")
            row[2].axvline(0, color="grey", lw=0.5)
            row[2].plot(smooth, hertz[shown] / 1000)
            row[2].set(xlabel="dB", title="change in mean spectrum")


def _decibels(power):
    return 10 * np.log10(power + 1e-12)


def noise(run):
    spectrograms(run, "noise", ["original", "tuned"], with_spectra=True)


def warm(run):
    spectrograms(run, "warm", ["original", "tuned for warmth"], with_spectra=True)


def style(run):
    with figure("voice/images/style.png", 2, 1, size=(9, 3.4), sharex=True, sharey=True) as rows:
        for axes, name, title in zip(rows, ["before", "after"], ["original", "tuned"], strict=True):
            audio, rate = soundfile.read(run / f"artifacts/clips/{name}.wav")
            hertz = pitch.track_with_praat(audio, rate)
            axes.plot(np.linspace(0, len(audio) / rate, len(hertz)), hertz, ".", ms=2)
            axes.axhline(np.nanmedian(hertz), color="grey", lw=0.5)
            axes.set(ylabel="pitch, Hz", title=title, ylim=(100, 400))
        axes.set(xlabel="seconds")


def enhance(run):
    spectrograms(run, "enhance", ["noisy", "enhanced"])
    directory = rlkernel.RunDirectory(run)
    metrics, warm_start = directory.metrics(), directory.config()["trainer"]["warm_start_updates"]
    labels = {
        "supervised/loss": "supervised loss",
        "validation/rewards/speech_quality": "validation PESQ",
        "validation/rewards/fidelity": "validation fidelity",
    }
    with figure("voice/images/enhance-curves.png", 1, 3, size=(9, 2.8), sharex=True) as row:
        for axes, (name, title) in zip(row, labels.items(), strict=True):
            series = metrics[name]
            axes.plot(series.step, series.value, marker="o" if len(series) < 40 else None, ms=3)
            axes.axvspan(warm_start, series.step[-1], color="grey", alpha=0.15, lw=0)
            axes.set(xlabel="update", title=title)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    drawers = {draw.__name__: draw for draw in (noise, style, enhance, warm)}
    parser.add_argument("picture", choices=drawers)
    parser.add_argument("run", type=Path)
    arguments = parser.parse_args()
    drawers[arguments.picture](arguments.run)


if __name__ == "__main__":
    main()
