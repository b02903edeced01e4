"""lora_steps.py OUTPUT ADAPTER ROWS: `peft` trains an exported adapter on JSON lines, in order, and saves the result.

The batches and the optimizer are those of `words.jsonnet`, for one epoch without dropout.
"""

import json
import re
import sys
from pathlib import Path

import torch
from peft import PeftConfig, PeftModel
from safetensors.torch import save_file
from transformers import AutoModelForSequenceClassification, AutoTokenizer

output, adapter, rows_file = sys.argv[1:]
rows = [json.loads(line) for line in Path(rows_file).read_text().splitlines()]
labels = list(json.loads(Path(adapter, "id2label.json").read_text()).values())
name = PeftConfig.from_pretrained(adapter).base_model_name_or_path
base = AutoModelForSequenceClassification.from_pretrained(name, num_labels=len(labels))
model = PeftModel.from_pretrained(base, adapter, is_trainable=True).eval()
tokenizer = AutoTokenizer.from_pretrained(adapter)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9, weight_decay=0.01)
for first in range(0, len(rows), 4):
    batch = rows[first : first + 4]
    inputs = tokenizer([row["text"] for row in batch], padding=True, return_tensors="pt", return_token_type_ids=False)
    optimizer.zero_grad()
    model(**inputs, labels=torch.tensor([labels.index(row["label"]) for row in batch])).loss.backward()
    optimizer.step()
# `save_pretrained` would leave out the biases of `bias="lora_only"`.
learned = {name: value for name, value in model.named_parameters() if value.grad is not None}
save_file({re.sub(r"(\.modules_to_save)?\.default", "", name): value for name, value in learned.items()}, output)
