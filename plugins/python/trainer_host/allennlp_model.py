"""AllenNLP's models and predictors."""

from typing import Any

import allennlp.models
from allennlp.common import Params, cached_transformers
from allennlp.common.params import remove_keys_from_params
from allennlp.predictors import Predictor

from .allennlp_data import Instances, SavedVocabulary, key_of, live_vocabularies, load_vocabulary, parse_line
from .data import Batch
from .model import Model, as_json
from .process import seed_from_torch


def _overrides_rows_only(predictor: Predictor, for_row: str, for_batch: str) -> bool:
    own = type(predictor)
    return getattr(own, for_row) is not getattr(Predictor, for_row) and (
        getattr(own, for_batch) is getattr(Predictor, for_batch)
    )


class AllenNlpModel(Model):
    module: Any

    def __init__(self, block: Any, saved: SavedVocabulary, restoring: bool) -> None:
        seed_from_torch()
        params = Params(block)
        if restoring:
            remove_keys_from_params(params)
        vocabulary = load_vocabulary(saved)
        module = allennlp.models.Model.from_params(params, vocab=vocabulary, serialization_dir=None)
        cached_transformers._model_cache.clear()  # The cache holds a second copy of the weights.
        # Each constructor gets the vocabulary as saved. After that, all models share the tokens that the indexers add.
        vocabulary.__dict__ = vars(live_vocabularies.setdefault(key_of(saved), vocabulary))
        super().__init__(module)
        self._predictor: Predictor | None = None

    def call_hook(self, hook: str, number: int) -> list[dict[str, Any]] | None:
        if hook == "track_epoch":
            self.module.epoch = number
        return super().call_hook(hook, number)

    def run(self, inputs: Any) -> dict[str, Any]:
        output = super().run(inputs)
        # trainer applies the config's `regularizer`. This is a penalty that the model's own code defines.
        if self.module.training and (penalty := self.module.get_regularization_penalty()) is not None:
            output["loss"] = output["loss"] + penalty
        return output

    def take_weight_and_metrics(self, output: dict[str, Any], rows: int) -> tuple[float, dict[str, Any]]:
        return rows, {}

    def decode(self, batch: Batch) -> list[Any]:
        source = batch.source
        assert isinstance(source, Instances)
        predictor = self._predictor = self._predictor or source.predictor(self.module, source.reader)
        rows = [source.rows[row] for row in batch.rows]
        form = "json" if isinstance(rows[0], str) else "instance"
        if form == "json":
            rows = [parse_line(predictor, line) for line in rows]
        # AllenNLP predicts row by row unless it is told otherwise, so many predictors override only that method.
        if any(_overrides_rows_only(predictor, f"predict_{one}", f"predict_batch_{one}") for one in {form, "instance"}):
            results = [getattr(predictor, f"predict_{form}")(row) for row in rows]
        else:
            results = getattr(predictor, f"predict_batch_{form}")(rows)
        if len(results) != len(rows):
            raise ValueError(f"the predictor gives {len(results)} results for {len(rows)} rows")
        return [as_json(result) for result in results]
