"""Variants of the example's AllenNLP classes."""

import gc

import torch
from allennlp.data import Instance
from allennlp.models import Model
from allennlp.predictors import Predictor
from allennlp.training.metrics import Auc, FBetaMeasure, Metric
from overrides import overrides
from topics import AttentiveClassifier, TopicPredictor


class Extreme(Metric):
    """Its state is a maximum, which is not additive."""

    def __init__(self):
        self.largest = 0.0

    @overrides  # Its signature is not that of `Metric`.
    def __call__(self, values):
        self.largest = max(self.largest, values.max().item())

    def get_metric(self, reset=False):
        largest = self.largest
        if reset:
            self.reset()
        return largest

    def reset(self):
        self.largest = 0.0


@Model.register("measuring")
class Measuring(AttentiveClassifier):
    epoch = None

    def __init__(self, vocab, **kwargs):
        super().__init__(vocab, **kwargs)
        self.extreme, self.f1, self.auc = Extreme(), FBetaMeasure(average="macro"), Auc()

    def forward(self, text, label=None):
        output = super().forward(text, label)
        self.extreme(output["probabilities"])
        self.f1(output["probabilities"], label)
        self.auc(output["probabilities"][:, 0], (label == 0).long())
        return output

    def get_metrics(self, reset=False):
        own = {"extreme": self.extreme.get_metric(reset), "auc": self.auc.get_metric(reset), "told": self.epoch}
        return super().get_metrics(reset) | self.f1.get_metric(reset) | own


@Model.register("census")
class Census(AttentiveClassifier):
    def get_metrics(self, reset=False):
        return {"accuracy": 0, "instances": sum(type(found) is Instance for found in gc.get_objects())}


class Unregistered(AttentiveClassifier):
    """It can be named only by its dotted name. Its loss is cut off from the encoder."""

    def __init__(self, vocab, **kwargs):
        super().__init__(vocab, **kwargs)
        self.encoder.register_forward_hook(lambda module, inputs, words: torch.Tensor.detach(words))


@Predictor.register("label_only")
class LabelOnly(TopicPredictor):
    def predict_json(self, inputs):
        return {"topic": super().predict_json(inputs)["label"]}
