"""A BERT, a RoBERTa and a DistilBERT with random weights and no dropout, small enough to be kept with the tests."""

import json
import string
from pathlib import Path

import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel

# Some of the toy data's words. The others come in several pieces.
WORDS = ["the", "film", "card", "was", "is", "very", "my", "not", "story", "quite", "and", "end", "nice", "dull"]
SIZES = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "initializer_range": 0.3}
BERT_OPTIONS = {"intermediate_size": 6, "hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
LONGEST = 64


def word_pieces(folder, tokenizer_class, lower):
    endings = ["##" + piece for piece in [*string.ascii_lowercase, "ing", "al", "ful"]]
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    (folder / "vocab.txt").write_text("\n".join([*specials, ",", *string.ascii_letters, *WORDS, *endings]) + "\n")
    return tokenizer_class(str(folder / "vocab.txt"), do_lower_case=lower, model_max_length=LONGEST)


def byte_pairs(folder):
    """Each word is merged from the left, and then with the space before it."""
    merges = [(word[:end], word[end]) for word in WORDS for end in range(1, len(word))]
    # AllenNLP finds the special tokens by encoding " a" and " b", which must be one piece each.
    merges = list(dict.fromkeys(merges + [("\u0120", word) for word in [*WORDS, "a", "b"]]))
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *sorted(ByteLevel.alphabet()), *map("".join, merges), "<mask>"]
    (folder / "vocab.json").write_text(json.dumps({piece: index for index, piece in enumerate(pieces)}))
    (folder / "merges.txt").write_text("#version: 0.2\n" + "".join(f"{a} {b}\n" for a, b in merges), encoding="utf-8")
    files = (str(folder / name) for name in ("vocab.json", "merges.txt"))
    return transformers.RobertaTokenizerFast(*files, model_max_length=LONGEST)


def write_model(folder, tokenizer, config_class, **options):
    tokenizer.save_pretrained(folder)
    config = config_class(vocab_size=len(tokenizer), **SIZES, **options)
    transformers.AutoModel.from_config(config).save_pretrained(folder)


def write_all(folder: Path):
    torch.manual_seed(0)
    bert, roberta, distilbert = (folder / name for name in ("bert", "roberta", "distilbert"))
    for model in bert, roberta, distilbert:
        model.mkdir(parents=True)
    tokenizer = word_pieces(bert, transformers.BertTokenizerFast, lower=True)
    write_model(bert, tokenizer, transformers.BertConfig, max_position_embeddings=LONGEST, **BERT_OPTIONS)
    options = {"max_position_embeddings": LONGEST + 2, "type_vocab_size": 1, **BERT_OPTIONS}
    write_model(roberta, byte_pairs(roberta), transformers.RobertaConfig, **options)
    tokenizer = word_pieces(distilbert, transformers.DistilBertTokenizerFast, lower=False)
    options = {"max_position_embeddings": LONGEST, "hidden_dim": 6, "dropout": 0, "attention_dropout": 0}
    write_model(distilbert, tokenizer, transformers.DistilBertConfig, **options)
