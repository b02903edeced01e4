"""token_ids.py MODEL TEXTS OUTPUT: tokenizes a JSON list of texts with `transformers`, alone and in cut pairs."""

import json
import sys
from pathlib import Path

from transformers import AutoTokenizer

model, texts_file, output = sys.argv[1:]
texts = json.loads(Path(texts_file).read_text(encoding="utf-8"))
tokenizer = AutoTokenizer.from_pretrained(model)
pairs = tokenizer(texts[:-1][:2000], texts[1:][:2000], truncation=True, max_length=24, return_token_type_ids=True)
result = {"ids": tokenizer(texts)["input_ids"], "pair_ids": pairs["input_ids"], "pair_types": pairs["token_type_ids"]}
Path(output).write_text(json.dumps(result))
