"""parquet_files.py FOLDER: writes Parquet files with pyarrow, in the layout of Hugging Face's `datasets`."""

import datetime
import json
import sys
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

folder = Path(sys.argv[1])
rows = range(24)
colours = ["red", "green", "blue"]
classes = {"names": colours, "_type": "ClassLabel"}
table = pa.table(
    {
        "text": [f'the "{colours[row % 3]}" box\nis old' for row in rows],
        "label": [row % 3 for row in rows],
        "labels": [[row % 3, 2][: row % 3] for row in rows],
        "price": pa.array([row + 0.1 for row in rows], pa.float32()),
        "code": pa.array([f"{row % 2:03}" for row in rows]).dictionary_encode(),
        "id": [2**62 + row for row in rows],
        "day": [datetime.date(2020, 1, 1 + row) if row else None for row in rows],
    }
)
features = {"label": classes, "labels": {"feature": classes, "_type": "Sequence"}}
table = table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})})
parquet.write_table(table, folder / "colours.parquet", row_group_size=10)
parquet.write_table(table.slice(0, 0), folder / "empty.parquet", compression="zstd")
