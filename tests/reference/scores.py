"""scores.py INPUT OUTPUT: the scores of scikit-learn and SciPy for each case of gold values and predictions."""

import json
import sys
from pathlib import Path

import numpy as np
from scipy import stats
from sklearn import metrics
from sklearn.utils import class_weight


def single_label(gold, probabilities):
    predicted = probabilities.argmax(1)
    weights = class_weight.compute_sample_weight("balanced", gold)
    classes = range(probabilities.shape[1])
    return {
        "accuracy": metrics.accuracy_score(gold, predicted),
        "macro_f1": metrics.f1_score(gold, predicted, average="macro"),
        "balanced_loss": metrics.log_loss(gold, probabilities, sample_weight=weights, labels=classes),
    }


def multi_label(gold, probabilities, thresholds):
    predicted = probabilities >= thresholds
    scores = {
        f"{mean}_f1": metrics.f1_score(gold, predicted, average=mean, zero_division=0) for mean in ("micro", "macro")
    }
    hundredths = (np.arange(1, 100) / 100).astype(np.float32)
    by_label = [metrics.f1_score(gold, probabilities >= limit, average=None, zero_division=0) for limit in hundredths]
    own = metrics.f1_score(gold, predicted, average=None, zero_division=0)
    frequent = gold.sum(0) >= 10
    return scores | {"shortfall": float(np.abs(np.max(by_label, axis=0) - own)[frequent].max())}


def regression(gold, predicted):
    return {
        "rmse": metrics.root_mean_squared_error(gold, predicted),
        "pearson": stats.pearsonr(gold, predicted).statistic,
        "spearman": stats.spearmanr(gold, predicted).statistic,
    }


SCORERS = {"single_label": single_label, "multi_label": multi_label, "regression": regression}
cases = json.loads(Path(sys.argv[1]).read_text())
results = {name: SCORERS[name](*map(np.array, arguments)) for name, arguments in cases.items()}
# As text, since a recording would round a number to float32.
Path(sys.argv[2]).write_text(
    json.dumps({name: {k: repr(float(v)) for k, v in s.items()} for name, s in results.items()})
)
