import json
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from gymnasium.utils.env_checker import check_env

import rlkernel
from rlkernel_voice_rl.enhancing.bands import BANDS, Spectrogram
from rlkernel_voice_rl.enhancing.bases import supervised
from rlkernel_voice_rl.enhancing.bases.network import Network
from rlkernel_voice_rl.enhancing.data import augmentation
from rlkernel_voice_rl.enhancing.data.clips import Clip, Mixtures
from rlkernel_voice_rl.enhancing.env import EnhanceEnv
from rlkernel_voice_rl.enhancing.streaming import enhance_file
from rlkernel_voice_rl.metrics import intrusive
from tests.support import invoke
from tests.voice_rl import spies, tiny


def train(*overrides):
    return rlkernel.run("voice/enhance", list(overrides), out="run", quiet=True)


def test_a_missing_pesq_says_what_to_install_before_training(enhancing, monkeypatch):
    monkeypatch.setitem(sys.modules, "pesq", None)
    with pytest.raises(rlkernel.InputError, match="pip install pesq"):
        train(enhancing, {"rewards.speech_quality.pesq": False})
    assert not list(Path().glob("run/checkpoints/*"))


def piper_stand_ins():
    voice = str(tiny.voice("voice"))
    return {"env.voices": [voice], "env.test_voice": voice, "env.sentences": tiny.lines()}


@pytest.mark.slow
def test_a_trained_enhancer_cleans_files_of_any_rate_and_keeps_their_shape(enhancing):
    supervised = {"trainer.supervised_steps": 16, "trainer.supervised_control": True}
    run = train(enhancing, supervised, tiny.unseen_recordings())
    rows = {(each.system, each.measure): each.value for each in run.results()}
    systems = {"untrained", "spectral gating", "supervised", "matched equaliser", "trained"}
    assert {(s, m) for s in systems for m in ("PESQ", "STOI", "DNSMOS P.808")} <= set(rows)
    assert rows["trained", "SI-SDR"] > rows["untrained", "SI-SDR"] + 3
    summary = json.loads((run.path / "artifacts/summary.json").read_text("utf-8"))
    assert summary["mean RL loss"] == run.metrics()["policy_loss"].value.mean()

    Path("recordings").rename("moved")
    assert invoke("voice", "enhance", "run", "moved/noisy", "--out", "out").exit_code == 0
    for file in Path("moved/noisy").iterdir():
        folders = ("moved/noisy", "out", "moved/clean")
        (noisy, rate), (cleaned, new_rate), (clean, _) = (
            soundfile.read(Path(f, file.name)) for f in folders
        )
        assert (cleaned.shape, new_rate) == (noisy.shape, rate)
        before, after = (intrusive.si_sdr(each.ravel(), clean.ravel()) for each in (noisy, cleaned))
        assert after > before + 2
    onto_itself = invoke("voice", "enhance", "run", "moved/noisy", "--out", "moved/noisy")
    assert (onto_itself.exit_code, "is the input" in onto_itself.output) == (2, True)


@pytest.mark.parametrize("algorithm", ["actor_critic", "grpo"])
@pytest.mark.slow
def test_rl_raises_a_black_box_reward_on_held_out_clips(enhancing, algorithm):
    treble = {
        "rewards": None,
        "rewards.treble.use": spies.use("Treble"),
        "trainer.algorithm.use": algorithm,
        "trainer.warm_start_updates": 0,
        "trainer.learning_rate": 0.03,
        "trainer.pairs": 4,
        "stop.updates": 20,
        "validate.every_updates": 20,
    }
    before, *_, after = train(enhancing, treble).metrics()["validation/rewards/treble"].value
    assert after > before + 0.1


@pytest.mark.slow
def test_the_warm_start_is_kept_if_rl_only_does_harm(enhancing):
    run = train(enhancing, {"losses.policy_kl.weight": 100, "trainer.learning_rate": 1})
    assert run.record()["summary"]["best_step"] == 2
    assert {each.value for each in run.results() if each.system == "change from warm start"} == {0}


@pytest.mark.slow
def test_the_summary_tells_the_best_validation_reward_from_the_final_one(enhancing):
    wrecked = {"rewards.speech_quality": None, "trainer.learning_rate": 0.5}
    run = train(enhancing, wrecked)
    untrained, warm, final = run.metrics()["validation/rewards/total"].value
    summary = json.loads((run.path / "artifacts/summary.json").read_text("utf-8"))
    assert summary["best validation reward"] == warm > untrained
    assert summary["final validation reward"] == final < warm


@pytest.mark.slow
def test_supervision_ends_with_the_warm_start_unless_a_control_is_asked_for(enhancing):
    run = train(enhancing)
    assert run.metrics()["supervised/loss"].step.tolist() == [1, 2]
    assert "supervised" not in {each.system for each in run.results()}


def test_a_run_too_short_for_rl_says_so(enhancing):
    run = train(enhancing, {"stop.updates": 1})
    assert "RL never began" in (run.path / "events.jsonl").read_text("utf-8")


def test_much_clean_speech_is_heard_beyond_the_cached_augmentations():
    heard = set()

    class Speech:
        def __len__(self):
            return 100_000

        def __getitem__(self, index):
            heard.add(index)
            return tiny.hum(0.5).astype(np.float32)

    mixtures, rng = Mixtures(Speech()), np.random.default_rng(0)
    for _ in range(5):
        mixtures.draw(rng)
    assert len({index for index in heard if index > 1024}) == 5


@pytest.mark.slow
def test_recordings_with_no_reference_are_scored_and_judged_without_one(enhancing):
    folder = tiny.recordings("field", parts=["day one"])
    run = train(enhancing, piper_stand_ins(), {"env.data": folder, "stop.updates": 3})
    measures = {each.measure for each in run.results() if "reward" not in each.measure}
    assert measures == {"DNSMOS", "DNSMOS P.808"}
    assert run.metrics()["grad_norm"].value[0] > 0
    assert run.metrics()["validation/rewards/fidelity"].value[0] == pytest.approx(1)
    assert 0.5 < run.metrics()["rewards/fidelity"].value[0] < 0.999


@pytest.mark.parametrize("clean_only", [False, True])
@pytest.mark.slow
def test_noise_is_made_for_piper_speech_or_for_clean_recordings(enhancing, clean_only):
    data = {"env.data": tiny.recordings("studio", parts=["clean"]) if clean_only else None}
    brief = {"stop.updates": 1, "env.test_share": 0.4}
    untrained = train(enhancing, piper_stand_ins(), data, brief).results()
    (snr,) = (
        each.value for each in untrained if (each.system, each.measure) == ("untrained", "SI-SDR")
    )
    assert -1 < snr < 6


def test_the_env_is_a_gymnasium_env_whose_reward_ignores_padding(enhancing):
    with rlkernel.load(train(enhancing, {"stop.updates": 1, "evaluate": False})) as trainer:
        env = EnhanceEnv(trainer.corpus, lambda batch: batch.power().sum(-1))
    check_env(env, skip_render_check=True)
    gains, rewards = np.ones(env.action_space.shape, np.float32), []
    for beyond in (0, 1):
        observation, info = env.reset(seed=0)
        gains[info["samples"] // 256 + 2 :] = beyond
        rewards.append(env.step(gains)[1])
    assert not observation[info["samples"] :].any()
    assert rewards[0] == rewards[1] > 0


def test_a_clip_has_the_same_loss_whatever_it_is_batched_with():
    network = Network()
    torch.nn.init.normal_(network.leave.weight, std=0.1)
    clips = [Clip(each + tiny.hiss(len(each)), each) for each in map(tiny.hum, (0.3, 1.0, 0.3))]
    alone = torch.stack([supervised.loss(network, [clip]) for clip in clips])
    torch.testing.assert_close(supervised.loss(network, clips), alone.mean())


def test_an_augmented_clip_is_as_long_as_asked_and_has_another_pitch():
    turns = 2 * np.pi * 200 * np.arange(16_000) / 16_000
    voice = sum(np.sin(order * turns) / order**2 for order in range(1, 9)).astype(np.float32)
    clips = [
        augmentation.perturb_speaker(voice, 16_000, np.random.default_rng(n)) for n in range(20)
    ]
    assert {len(clip) for clip in clips} == {16_000}
    pitches = [np.abs(np.fft.rfft(clip)).argmax() for clip in clips]
    assert 78 <= min(pitches) < 100 < 200 < max(pitches) <= 242


@pytest.mark.parametrize(("rate", "samples"), [(8000, 1), (8000, 32_000), (44_100, 400_001)])
def test_gains_of_one_give_a_file_back_across_every_join(rate, samples):
    def unchanged(audio, rate):
        noisy = Spectrogram.of(torch.from_numpy(audio), rate)
        return noisy.audio(torch.ones(len(noisy.values), BANDS)).numpy()

    soundfile.write("in.wav", audio := tiny.hiss((samples, 2)), rate, "FLOAT")
    enhance_file(Path("in.wav"), Path("out.wav"), unchanged)
    np.testing.assert_allclose(soundfile.read("out.wav")[0], audio, atol=1e-5)


@pytest.mark.slow
def test_a_long_file_is_never_held_whole():
    soundfile.write("in.wav", audio := tiny.hiss(300 * 8000), 8000)
    tracemalloc.start()
    enhance_file(Path("in.wav"), Path("out.wav"), lambda block, rate: block)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < audio.nbytes / 5
