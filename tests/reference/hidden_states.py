"""hidden_states.py PAIRS FOLDER MODEL...: the states of `transformers` for JSON lines of text pairs, and gradients.

The loss is the mean, over tokens, of a random projection of the states, plus that of the pooler's result if the
checkpoint has a pooler. Only the first rows of each gradient are kept. The result for the nth model goes to FOLDER/n.
"""

import json
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers import AutoModel, AutoTokenizer

pairs_file, folder, *names = sys.argv[1:]
rows = [json.loads(line) for line in Path(pairs_file).read_text(encoding="utf-8").splitlines()]
torch.set_num_threads(1)
for index, name in enumerate(names):
    tokenizer = AutoTokenizer.from_pretrained(name)
    inputs = tokenizer([row["text"] for row in rows], [row["pair"] for row in rows], padding=True, return_tensors="pt")
    model, loading = AutoModel.from_pretrained(name, attn_implementation="eager", output_loading_info=True)
    result = model.eval()(**inputs)
    outputs = {"states": result.last_hidden_state[inputs["attention_mask"].bool()]}
    if "pooler_output" in result and not loading["missing_keys"]:
        outputs["pooled"] = result.pooler_output

    torch.manual_seed(0)
    width = outputs["states"].shape[1]
    direction = torch.randn(width) / width**0.5
    sum((output @ direction).mean() for output in outputs.values()).backward()
    tensors = {key: value.grad[:128].clone() for key, value in model.named_parameters() if value.grad is not None}
    tensors |= {key: output.detach() for key, output in outputs.items()}
    save_file(tensors | {"direction": direction}, Path(folder, str(index)))
