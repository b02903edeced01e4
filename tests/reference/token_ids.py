"""token_ids.py TEXTS FOLDER MODEL...: tokenizes a JSON list of texts with `transformers`, alone and in truncated pairs.

The result for the nth model goes to FOLDER/n.
"""

import gc
import json
import sys
from pathlib import Path

from transformers import AutoTokenizer

gc.disable()  # Each collection would traverse all the lists of ids.
texts_file, folder, *models = sys.argv[1:]
texts = json.loads(Path(texts_file).read_text(encoding="utf-8"))
for index, model in enumerate(models):
    tokenizer = AutoTokenizer.from_pretrained(model)
    ids = []
    for first in range(0, len(texts), 1000):
        ids += tokenizer(texts[first : first + 1000], return_attention_mask=False)["input_ids"]
    pairs = tokenizer(texts[:-1][:2000], texts[1:][:2000], truncation=True, max_length=24, return_token_type_ids=True)
    result = {"ids": ids, "pair_ids": pairs["input_ids"], "pair_types": pairs["token_type_ids"]}
    Path(folder, str(index)).write_text(json.dumps(result))
