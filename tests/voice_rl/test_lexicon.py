# ruff: noqa: RUF001 (the IPA has many symbols that look like letters)
from pathlib import Path

import piper
import pytest

import rlkernel
import rlkernel_voice_rl
from rlkernel_voice_rl.lexicon import Lexicon
from tests.support import invoke
from tests.voice_rl import tiny

ENTRIES = """\
# Names
Siobhan = shiv-awn
New York\tnoo york
new = nyoo
US = you ess
C++ = see plus plus
café = [[ kafe ]]
Orla = [[ ˈɔːlə ]]
St. = Street
Dr. = Doctor
Rd. = Road
etc. = et cetera
Yahoo! = yahoo
kWh = kilowatt hours
& = and
"""


def lexicon(text=ENTRIES):
    Path("lexicon.txt").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    return Lexicon.read(Path("lexicon.txt"))


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("SIOBHAN's  new   York news", "shiv-awn's  noo york news"),
        ("new to us, in the US", "nyoo to us, in the you ess"),
        ("C++ or C", "see plus plus or C"),
        ("a cafe\N{COMBINING ACUTE ACCENT}, then", "a [[ kafe, ]] then"),
        ("the café's. New'n", "the [[ kafez. ]]\n\nNew'n"),
        ("[[ new ]] new", "[[ new ]] nyoo"),
        ("12kWh or 3.5KWH", "12 kilowatt hours or 3.5 kilowatt hours"),
        ("the 21st. Or the 3rd. Or x86kWh", "the 21st. Or the 3rd. Or x86kWh"),
        ("R&D", "R and D"),
    ],
)
def test_a_lexicon_replaces_whole_words(written, spoken):
    assert lexicon().apply(written) == spoken


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("Elm St. The bus", "Elm Street. The bus"),
        ("Elm St. Buses stop", "Elm Street. Buses stop"),
        ('"On Elm St." "Where?"', '"On Elm Street." "Where?"'),
        ("Mill Rd. is long, like Elm St.", "Mill Road is long, like Elm Street."),
        ("Elm St., or Elm St.?", "Elm Street, or Elm Street?"),
        ("Ask Dr. Smith", "Ask Doctor Smith"),
        ("Ask the Dr. He knows", "Ask the Doctor. He knows"),
        ("cups, etc. Plates too", "cups, et cetera. Plates too"),
        ("Yahoo! has it. Try Yahoo!", "yahoo has it. Try yahoo!"),
    ],
)
def test_an_abbreviation_keeps_its_stop_where_that_ends_the_sentence(written, spoken):
    assert lexicon().apply(written) == spoken


@pytest.mark.parametrize(
    "text",
    [
        "Ask Orla — she knows.",
        "Ask Orla– she knows.",
        "Ask Orla—she knows.",
        '"Yes, Orla." He left.',
        "“Yes, Orla,” he said.",
        'He said "Orla" twice.',
        "Ask him (Orla). He knows.",
        "Ask Orla?! She knows.",
        "Ask Orla!!",
        "Ask « Orla » ; she knows.",
        "Ask Orla,then go.",
        "Orla: go. Orla, Orla; go.",
        "Visit Orla.com now.",
        "Go. Orla knows.",
        "Ask Orla. Orla knows.",
        'Ask Orla. "Orla knows."',
    ],
)
def test_piper_has_the_same_sentences_marks_and_words_around_an_entrys_phonemes(text):
    voice, respelt = piper.PiperVoice.load(tiny.espeak_voice()), lexicon().apply(text)

    def sentences(text):
        return ["".join(each).split() for each in voice.phonemize(text)]

    assert "[[" in respelt
    assert sentences(respelt) == sentences(text)


@pytest.mark.parametrize(
    ("line", "spoken"),
    [
        ("word = [[ gˈəʊt ]]", "[[ ɡˈəʊt ]]"),
        ("word = /ʃɪˈvɔːn/", "[[ ʃɪvˈɔːn ]]"),
        ("word = [[ /ʃɪ.'vɔ:n/ ]]  # from a dictionary", "[[ ʃɪvˈɔːn ]]"),
        ("word = /,ʤuː.ni ˈt͡ʃɝ/", "[[ dʒˌuːni tʃˈɜː ]]"),
        ("word = [[ sˈã ]]", "[[ sˈa\N{COMBINING TILDE} ]]"),
        ("word = [[ ˈkr̩kem ]]", "[[ kˈr̩kem ]]"),
        ("word = cube control  # the cluster tool", "cube control"),
        ("word\tcube control\t# the cluster tool", "cube control"),
        ('"word" = "cube control"', "cube control"),
    ],
)
def test_an_entry_means_what_people_type_and_copy(line, spoken):
    assert lexicon(line).apply("word") == spoken


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = b\nlonely", "line 2: write it as word = respelling"),
        ("a =", "line 1: write it as"),
        ("a = # to do", "line 1: write it as"),
        ("a = [b]", r"between \[\[ and \]\]"),
        ("a = ʃɪˈvɔːn", r"between \[\[ and \]\]"),
        ("a = [[ ]]", "no phonemes"),
        ("a = /shi-VAWN/", "'V' is not an IPA phoneme"),
        ("a = b // a note", "cannot have '/'"),
        ("a = b ; a note", "cannot have ';'"),
        ("a = b# a note", "cannot have '#'"),
        ("a => b", "cannot have '>'"),
        ("a\tb\ta note", "a third column"),
        ("Word = b\nword = c", "line 2: 'word' has another entry"),
    ],
)
def test_a_bad_line_is_named(text, message):
    with pytest.raises(rlkernel.InputError, match=message):
        lexicon(text)


def test_a_phoneme_that_the_voice_would_skip_is_refused_by_its_line(tuning, judge):
    lexicon("a = b\nfox = [[ foʘ ]]")
    with pytest.raises(rlkernel.InputError, match="line 2: this voice does not read"):
        rlkernel.run("voice/noise", [tuning, {"trainer.lexicon": "lexicon.txt"}], out="run")
    with pytest.raises(rlkernel.InputError, match="line 2: the voice has no phoneme 'ʘ'"):
        rlkernel_voice_rl.check(
            tiny.espeak_voice(), "sentences.txt", lexicon="lexicon.txt", judge=judge
        )


def test_respell_prints_text_for_stock_piper():
    lexicon()
    assert invoke("voice", "respell", "lexicon.txt", "Hi Siobhan").stdout == "Hi shiv-awn\n"
