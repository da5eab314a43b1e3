"""Write made-up references, and outputs with random errors, here and in ../speech: python data/translation/make.py"""

import random
from pathlib import Path

HERE = Path(__file__).parent
PARTS = [
    ["the baker", "a tired pilot", "our neighbour", "the new teacher", "her brother"],
    ["carried", "painted", "found", "sold", "repaired"],
    ["a wooden chair", "the old clock", "two small boats", "a green bicycle"],
    ["near the station", "behind the school", "at the market", "beside the river"],
    ["on monday", "last winter", "before breakfast", "after the storm"],
]
WORDS = sorted({word for phrases in PARTS for phrase in phrases for word in phrase.split()})
N_SPEAKERS, UTTERANCES_PER_SPEAKER = 20, 10


def with_errors(sentence, rate, rng):
    return " ".join(rng.choice(WORDS) if rng.random() < rate else word for word in sentence.split())


def write(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines))


if __name__ == "__main__":
    rng = random.Random(0)
    sentences = [" ".join(map(rng.choice, PARTS)) for _ in range(N_SPEAKERS * UTTERANCES_PER_SPEAKER)]
    for name, rate in (("reference", 0), ("large", 0.2), ("small", 0.35)):
        write(HERE / f"{name}.txt", [with_errors(sentence, rate, rng) for sentence in sentences])
    difficulty = [rng.uniform(0.5, 1.5) for _ in range(N_SPEAKERS)]
    for name, rate in (("reference", 0), ("old", 0.14), ("new", 0.08)):
        lines = []
        for number, sentence in enumerate(sentences):
            speaker, utterance = divmod(number, UTTERANCES_PER_SPEAKER)
            lines.append(f"{100 + speaker}-{utterance}\t{with_errors(sentence, rate * difficulty[speaker], rng)}")
        write(HERE.parent / "speech" / f"{name}.tsv", lines)
