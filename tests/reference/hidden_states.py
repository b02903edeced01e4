"""hidden_states.py PAIRS FOLDER MODEL...: hidden states and gradients of `transformers` for JSON lines of pairs.

The loss is the mean, over tokens, of a random projection of the states, plus that of the pooler's result if the
checkpoint has a pooler. Only the first rows of each gradient are kept. The result for the nth model goes to FOLDER/n.
It is in float64 if the name of PAIRS ends in 64.
"""

import json
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers import AutoModel, AutoTokenizer

pairs_file, folder, *names = sys.argv[1:]
# The eager softmax is always in float32.
dtype, attention = (torch.float64, "sdpa") if pairs_file.endswith("64") else (torch.float32, "eager")
if dtype == torch.float64:
    # ModernBERT would round its queries and keys.
    to_float = torch.Tensor.float
    torch.Tensor.float = lambda tensor: tensor if tensor.dtype == dtype else to_float(tensor)
rows = [json.loads(line) for line in Path(pairs_file).read_text(encoding="utf-8").splitlines()]
torch.set_num_threads(1)
for index, name in enumerate(names):
    tokenizer = AutoTokenizer.from_pretrained(name)
    inputs = tokenizer(
        [row["text"] for row in rows],
        [row["pair"] for row in rows],
        padding=True,
        return_tensors="pt",
        return_token_type_ids=True,
    )
    types = inputs.pop("token_type_ids")
    model, loading = AutoModel.from_pretrained(
        name, attn_implementation=attention, dtype=dtype, output_loading_info=True
    )
    if getattr(model.config, "type_vocab_size", 0) > 1:
        inputs["token_type_ids"] = types
    result = model.eval()(**inputs)
    outputs = {"states": result.last_hidden_state[inputs["attention_mask"].bool()]}
    if "pooler_output" in result and not loading["missing_keys"]:
        outputs["pooled"] = result.pooler_output

    torch.manual_seed(0)
    width = outputs["states"].shape[1]
    direction = torch.randn(width).to(dtype) / width**0.5
    sum((output @ direction).mean() for output in outputs.values()).backward()
    tensors = {key: value.grad[:128].clone() for key, value in model.named_parameters() if value.grad is not None}
    tensors |= {key: output.detach() for key, output in outputs.items()}
    save_file(tensors | {"direction": direction}, Path(folder, str(index)))
