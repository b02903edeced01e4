"""An AllenNLP project with a reader, a model and a predictor of its own. Nothing here depends on trainer."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from allennlp.data import DatasetReader, Instance, TextFieldTensors, TokenIndexer, Tokenizer, Vocabulary
from allennlp.data.fields import LabelField, TextField
from allennlp.models import Model
from allennlp.modules import Seq2SeqEncoder, TextFieldEmbedder
from allennlp.nn.util import get_text_field_mask, masked_softmax, weighted_sum
from allennlp.predictors import Predictor
from allennlp.training.metrics import CategoricalAccuracy


@DatasetReader.register("topic_table")
class TopicTable(DatasetReader):
    """Reads a table with the columns `text` and `label`."""

    def __init__(self, tokenizer: Tokenizer, token_indexers: dict[str, TokenIndexer], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.tokenizer = tokenizer
        self.token_indexers = token_indexers

    def _read(self, file_path: str) -> Iterator[Instance]:
        with Path(file_path).open(newline="", encoding="utf-8-sig") as file:
            for row in csv.DictReader(file):
                yield self.text_to_instance(row["text"], row["label"])

    def text_to_instance(self, text: str, label: str | None = None) -> Instance:
        fields = {"text": TextField(self.tokenizer.tokenize(text), self.token_indexers)}
        if label is not None:
            fields["label"] = LabelField(label)
        return Instance(fields)


@Model.register("attentive_classifier")
class AttentiveClassifier(Model):
    """Classifies a weighted mean of the encoded words."""

    default_predictor = "topic"

    def __init__(self, vocab: Vocabulary, embedder: TextFieldEmbedder, encoder: Seq2SeqEncoder, **kwargs: Any) -> None:
        super().__init__(vocab, **kwargs)
        self.embedder = embedder
        self.encoder = encoder
        self.relevance = torch.nn.Linear(encoder.get_output_dim(), 1, bias=False)
        self.head = torch.nn.Linear(encoder.get_output_dim(), vocab.get_vocab_size("labels"))
        self.accuracy = CategoricalAccuracy()

    def forward(self, text: TextFieldTensors, label: torch.Tensor | None = None) -> dict[str, torch.Tensor]:
        mask = get_text_field_mask(text)
        words = self.encoder(self.embedder(text), mask)
        logits = self.head(weighted_sum(words, masked_softmax(self.relevance(words).squeeze(-1), mask)))
        output = {"probabilities": logits.softmax(-1)}
        if label is not None:
            output["loss"] = torch.nn.functional.cross_entropy(logits, label)
            self.accuracy(logits, label)
        return output

    def make_output_human_readable(self, output_dict: dict[str, Any]) -> dict[str, Any]:
        best = output_dict["probabilities"].argmax(-1).tolist()
        return output_dict | {"label": [self.vocab.get_token_from_index(index, "labels") for index in best]}

    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        return {"accuracy": self.accuracy.get_metric(reset)}


@Predictor.register("topic")
class TopicPredictor(Predictor):
    def _json_to_instance(self, json_dict: dict[str, Any]) -> Instance:
        return self._dataset_reader.text_to_instance(json_dict["text"])
