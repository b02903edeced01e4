"""Tiny data files in the format of each of AllenNLP's readers. The words and the labels are model-written."""

import csv
import json
import random
from pathlib import Path

MOODS = [["awful", "Dire"], ["dull", "slow"], ["plain", "usual"], ["nice", "warm"], ["superb", "Grand"]]
FILLERS = ["the", "a", "film", "card", "was", "is", "very", "my", "not", "story", "quite", "café", "and", "ending"]
NAMES = {"PER": ["Ada", "Bo", "Cyrus", "Dee"], "LOC": ["Oslo", "Lake", "Quito", "Hill"]}
SIZES = {"train": 24, "dev": 11}


def phrase(rng, mood, most=9):
    words = rng.choices(FILLERS, k=rng.randint(1, most))
    words.insert(rng.randrange(len(words)), rng.choice(MOODS[mood]))
    return " ".join(words)


def tree(rng, words, label):
    if len(words) == 1:
        return f"({label} {words[0]})"
    cut = rng.randrange(1, len(words))
    return f"({label} {tree(rng, words[:cut], rng.randrange(5))} {tree(rng, words[cut:], rng.randrange(5))})"


def chunks(rng):
    """A sentence as (type, words). Two names of one type may touch."""
    kinds = rng.choices([None, None, "PER", "LOC"], k=rng.randint(1, 5))
    return [(kind, rng.choices(NAMES.get(kind, FILLERS), k=rng.randint(1, 3))) for kind in kinds]


def tagged(sentence, scheme):
    before = None
    for kind, words in sentence:
        letters = ["B"] + ["I"] * (len(words) - 1)
        if scheme == "IOB1" and kind != before:
            letters[0] = "I"
        if scheme == "BMES":
            letters = ["B", *"M" * (len(words) - 2), "E"] if len(words) > 1 else ["S"]
        for index, word in enumerate(words):
            yield word, f"{letters[index]}-{kind or 'W'}" if kind or scheme == "BMES" else "O"
        before = kind


def conll(sentence, scheme):
    return "".join(f"{word} {word[0].upper()} {tag} {tag}\n" for word, tag in tagged(sentence, scheme))


def rows_for(rng, index):
    """One row for each file. The labels cycle, so that each file has them all."""
    mood = index % 5
    text, other = phrase(rng, mood), phrase(rng, rng.randrange(5), 4)
    endings = [phrase(rng, rng.randrange(5), 5) for _ in range(5)]
    choices = [{"label": "ABCDE"[i], "text": ending} for i, ending in enumerate(endings)]
    sentence = chunks(rng)
    relation = ["entailment", "neutral", "contradiction"][index % 3]
    return {
        "text.jsonl": {"text": text, "label": f"mood{mood}", "number": mood},
        "snli.jsonl": {"sentence1": text, "sentence2": other, "gold_label": "-" if index == 20 else relation},
        "boolq.jsonl": {"passage": text, "question": other, "label": mood > 2},
        "rte.jsonl": {"premise": text, "hypothesis": other, "idx": index, "label": relation},
        "piqa.jsonl": {"goal": text, "sol1": endings[0], "sol2": endings[1]},
        "piqa-labels.lst": str(index % 2),
        "swag.csv": ["v", index, 0, text + ", so", text, "so", "gold", *endings[:4], index % 4],
        "qa.jsonl": {"id": str(index), "question": {"stem": text, "choices": choices}, "answerKey": "ABCDE"[mood]},
        "trees.txt": tree(rng, text.split(), mood),
        "BIO.conll": conll(sentence, "BIO"),
        "IOB1.conll": conll(sentence, "IOB1"),
        "names.conll": conll([*sentence, ("PER", ["Bo"])], "BIO"),
        "BMES.txt": "|".join(f"{word}/{tag}" for word, tag in tagged(sentence, "BMES")),
        "ask_text.jsonl": {"sentence": text},
        "ask_choice.jsonl": {"prefix": text, "alternatives": endings[: 2 + index % 3]},
    }


def write_rows(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            header = ["video-id", "fold-ind", "", "startphrase", "sent1", "sent2", "gold-source"]
            csv.writer(file).writerows([[*header, *(f"ending{i}" for i in range(4)), "label"], *rows])
        else:
            file.writelines((row if isinstance(row, str) else json.dumps(row)) + "\n" for row in rows)


def write_vectors(path, words, rng):
    write_rows(path, [" ".join([word, *(f"{rng.gauss(0, 0.5):.4f}" for _ in range(6))]) for word in words])


def write_all(folder: Path):
    rng = random.Random(1)
    folder.mkdir()
    for split, size in SIZES.items():
        rows = [rows_for(rng, index) for index in range(size)]
        for name in rows[0]:
            write_rows(folder / f"{split}_{name}", [row[name] for row in rows])
    write_rows(folder / "new_words.jsonl", [{"text": "a truly truly novel film", "label": "mood1"}])
    moods = [word for pair in MOODS for word in pair]
    write_vectors(folder / "all_vectors.txt", ["absent", *FILLERS, *moods], rng)
    write_vectors(folder / "some_vectors.txt", ["absent", "lost", *FILLERS[::2], *moods[::3], "gone"], rng)
