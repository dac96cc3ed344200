"""A voice with 200 names built in, beside the original, in stock Piper and in sherpa-onnx."""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import piper
import sherpa_onnx
from piper.phonemize_espeak import ESPEAK_DATA_DIR

import rlkernel_voice_rl
from rlkernel_voice_rl import onnx_graphs
from rlkernel_voice_rl.lexicon import Lexicon
from rlkernel_voice_rl.voices.piper.files import PiperFiles

NAMES, SENTENCES = (Path(__file__).with_name(each) for each in ("names.txt", "sentences.txt"))
POSITIONS = {
    "first": ("", "{}", " sent word this morning."),
    "before a vowel": ("We heard that ", "{}", " is on the list."),
    "in quotes, before a comma": ('She wrote "', "{}", '," then left.'),
    "last": ("Have you ever heard about ", "{}", "?"),
    "possessive": ("They liked ", "{}'s", " new look."),
}
LINKS = "", "ɹ", "ʲ"  # What espeak may put between two vowels.
STILL = piper.SynthesisConfig(noise_scale=0, noise_w_scale=0, normalize_audio=False)


def stock_piper(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    config = piper.PiperConfig.from_dict(json.loads(Path(f"{model}.json").read_bytes()))
    return piper.PiperVoice(onnxruntime.InferenceSession(model, options), config)


def encoder_input(model, voice):
    """Return a function from a sentence to the phonemes that the model's embedding looks up."""
    whole = onnx.load(model)
    tables = {each.name for each in whole.graph.initializer if each.data_type == each.FLOAT}
    lookups = (n for n in whole.graph.node if n.op_type == "Gather" and n.input[0] in tables)
    front = onnx_graphs.subgraph(whole, [], [next(lookups).input[1]])
    front.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.INT64
    session = onnx_graphs.Session(front)
    symbols = {ids[0]: symbol for symbol, ids in voice.config.phoneme_id_map.items()}

    def phonemes(text):
        ids = [voice.phonemes_to_ids(each) for each in voice.phonemize(text)]
        rewritten = np.hstack([session({"input": np.array([each])})[0][0] for each in ids])
        return "".join(symbols[each] for each in rewritten[2:-1:2])

    return phonemes


def count_names(original, built_in):
    """A name is right if it has its entry's phonemes, and the other words have the original's."""

    def plain(text):
        return "".join(symbol for each in original.phonemize(text) for symbol in each)

    lexicon = Lexicon.read(NAMES)
    for position, (before, form, after) in POSITIONS.items():
        head, tail = plain(before + "Bob" + after).split(plain("Bob"))
        right = dict.fromkeys(["original", "built in"], 0)
        for entry in lexicon.entries:
            name = form.format(entry.word)
            asked, text = plain(lexicon.apply(name)), before + name + after
            kept = " ".join([*plain(text).split(" ")[: head.count(" ")], ""])
            expected = {kept + asked + link + tail for link in LINKS}
            right["original"] += plain(text) in expected
            right["built in"] += built_in(text) in expected
            if built_in(text) not in expected:
                print(f"  {text} is {built_in(text)}, and was asked to have {asked}")
        print(f"{position}, said as asked of {len(lexicon.entries)}: {right}")


def compare_speech(voices, texts):
    seconds, same = np.zeros((len(texts), 2)), 0
    for number, text in enumerate(texts):
        clips = {}
        for index in (0, 1) if number % 2 else (1, 0):
            start = time.process_time()
            clips[index] = speak(voices[index], text)
            seconds[number, index] = time.process_time() - start
        same += np.array_equal(*clips.values())
    draws = np.random.default_rng(0).choice(seconds, (1000, len(texts))).sum(1)
    low, high = np.percentile(draws[:, 1] / draws[:, 0], [2.5, 97.5])
    ratio = seconds[:, 1].sum() / seconds[:, 0].sum()
    print(f"other text: {same} of {len(texts)} sentences are the same, sample for sample")
    print(f"CPU time: {ratio:.3f} times the original's (95% interval {low:.3f} to {high:.3f})")


def speak(voice, text):
    return np.hstack([each.audio_float_array for each in voice.synthesize(text, STILL)])


def compare_sherpa(model, voice):
    """Speak names with pauses between them, at sherpa-onnx's default ``silence_scale``."""
    vits = sherpa_onnx.OfflineTtsVitsModelConfig(
        model=str(model),
        tokens=str(model.with_name("tokens.txt")),
        data_dir=str(ESPEAK_DATA_DIR),
        noise_scale=0,
        noise_scale_w=0,
    )
    config = sherpa_onnx.OfflineTtsConfig(sherpa_onnx.OfflineTtsModelConfig(vits))
    text = "Niamh, are you there? Joaquin runs kubectl; however, Wojciech's team, in Bicester, won."
    ours, theirs = sherpa_onnx.OfflineTts(config).generate(text).samples, speak(voice, text)
    print(f"sherpa-onnx gives {len(ours)} samples, and Piper {len(theirs)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voice", nargs="?", default="en_US-ljspeech-medium")
    parser.add_argument("--sentences", type=int, default=100, help="how many to speak")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model, for_sherpa = Path(folder, "names.onnx"), Path(folder, "sherpa/names.onnx")
        rlkernel_voice_rl.export(options.voice, out=model, lexicon=NAMES)
        rlkernel_voice_rl.export(model, out=for_sherpa, format="sherpa-onnx")
        voices = [stock_piper(each) for each in (PiperFiles.find(options.voice).model, model)]
        count_names(voices[0], encoder_input(model, voices[1]))
        compare_sherpa(for_sherpa, voices[1])
        compare_speech(voices, SENTENCES.read_text("utf-8").splitlines()[: options.sentences])


if __name__ == "__main__":
    main()
