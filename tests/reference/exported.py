"""exported.py OUTPUT FOLDER INPUT...: the predictions of `transformers` for each FOLDER on its JSON lines INPUT."""

import json
import sys
from pathlib import Path

import torch
import transformers

AUTO_CLASSES = {
    "ForSequenceClassification": transformers.AutoModelForSequenceClassification,
    "ForTokenClassification": transformers.AutoModelForTokenClassification,
    "ForMultipleChoice": transformers.AutoModelForMultipleChoice,
    "Model": transformers.AutoModel,
}


def thresholds(model):
    return {number: model.config.label_thresholds[name] for number, name in model.config.id2label.items()}


def prediction(kind, model, tokenizer, row):
    if kind == "ForTokenClassification":
        inputs = tokenizer(row["sentence"].split(), is_split_into_words=True, return_tensors="pt")
        words = inputs.word_ids()
        logits = model(**inputs).logits[0, [words.index(i) for i in range(len(row["sentence"].split()))]]
        return {"logits": logits.tolist(), "tags": [model.config.id2label[i] for i in logits.argmax(1).tolist()]}
    if kind == "ForMultipleChoice":
        count = len(row["alternatives"])
        inputs = tokenizer([row["prefix"]] * count, row["alternatives"], padding=True, return_tensors="pt")
        return {"logits": model(**{key: value[None] for key, value in inputs.items()}).logits[0].tolist()}
    result = model(**tokenizer(row["sentence"], return_tensors="pt"))
    if kind == "Model":
        return {"first_state": result.last_hidden_state[0, 0].tolist()}
    logits, names = result.logits[0], model.config.id2label
    if model.config.problem_type == "regression":
        return {"score": logits.item()}
    if model.config.problem_type == "multi_label_classification":
        chosen = [
            names[i] for i in logits.argsort(descending=True).tolist() if logits[i].sigmoid() >= thresholds(model)[i]
        ]
        return {"logits": logits.tolist(), "labels": chosen}
    assert model.config.problem_type in ("single_label_classification", None)
    return {"logits": logits.tolist(), "label": names[logits.argmax().item()]}


def results(folder, lines):
    name = transformers.AutoConfig.from_pretrained(folder).architectures[0]
    kind = next(suffix for suffix in AUTO_CLASSES if name.endswith(suffix))
    model, loading = AUTO_CLASSES[kind].from_pretrained(folder, output_loading_info=True)
    if not Path(folder).is_dir():
        del loading["unexpected_keys"]  # A hub model may carry a pooler that its head does not use.
    assert type(model).__name__ == name and not any(loading.values()), (name, loading)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return [prediction(kind, model, tokenizer, json.loads(line)) for line in Path(lines).read_text().splitlines()]


with torch.no_grad():
    pairs = zip(sys.argv[2::2], sys.argv[3::2], strict=True)
    Path(sys.argv[1]).write_text(json.dumps([results(folder, lines) for folder, lines in pairs]))
