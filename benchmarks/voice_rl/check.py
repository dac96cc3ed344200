"""How many of a voice's mistakes `voice check` finds, how much of its list is real, and its cost.

In mistakes.txt, braces mark what espeak's British English says as no person reading aloud would.
The sentences are model-written, and were model-labelled from their phonemes.
"""

import argparse
import collections
import re
import time
from pathlib import Path

import rlkernel_voice_rl

LABELLED = Path(__file__).with_name("mistakes.txt")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--voice", default="en_US-ljspeech-medium")
    parser.add_argument("--judge", help="an ASR model to listen with as well")
    options = parser.parse_args()

    labelled = LABELLED.read_text("utf-8")
    text = re.sub("[{}]", "", labelled)
    mistakes = {
        match[1]: set(range(match.start() - 2 * number, match.end() - 2 * number - 2))
        for number, match in enumerate(re.finditer("{(.*?)}", labelled))
    }
    options.out.mkdir(parents=True)
    (texts := options.out / "sentences.txt").write_text(text, "utf-8")
    findings = rlkernel_voice_rl.check(options.voice, texts, out=options.out, judge=options.judge)
    seconds = time.process_time()

    found, real, listed = set(), collections.Counter(), collections.Counter()
    for each in findings:
        places = re.finditer(rf"(?<![^\W\d]){re.escape(each.word)}(?!\w)", text)
        covered = {index for match in places for index in range(*match.span())}
        hits = {word for word, place in mistakes.items() if place & covered}
        found |= hits
        listed[each.reason] += 1
        real[each.reason] += bool(hits)
    print(f"Found {len(found)} of {len(mistakes)} mistakes.")
    print("Missed:", ", ".join(word for word in mistakes if word not in found))
    print(f"Of {listed.total()} listed, {real.total()} are real:")
    for reason, count in listed.items():
        print(f"  {reason}: {real[reason]} of {count}")
    print(f"CPU-seconds, with start-up: {seconds:.1f}")


if __name__ == "__main__":
    main()
