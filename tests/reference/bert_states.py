"""bert_states.py MODEL PAIRS OUTPUT: the states of `transformers` for JSON lines of text pairs, and gradients.

The loss is the mean, over tokens, of a random projection of the states, plus that of the pooler's result.
"""

import json
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers import AutoModel, AutoTokenizer

name, pairs_file, output = sys.argv[1:]
rows = [json.loads(line) for line in Path(pairs_file).read_text(encoding="utf-8").splitlines()]
inputs = AutoTokenizer.from_pretrained(name)(
    [row["text"] for row in rows],
    [row["pair"] for row in rows],
    padding=True,
    return_tensors="pt",
    return_token_type_ids=True,
)
model = AutoModel.from_pretrained(name, attn_implementation="eager").eval()
result = model(**inputs)
states = result.last_hidden_state[inputs["attention_mask"].bool()]

torch.manual_seed(0)
direction = torch.randn(states.shape[1]) / states.shape[1] ** 0.5
((states @ direction).mean() + (result.pooler_output @ direction).mean()).backward()
tensors = {key: parameter.grad for key, parameter in model.named_parameters()}
save_file(
    tensors | {"states": states.detach(), "pooled": result.pooler_output.detach(), "direction": direction}, output
)
