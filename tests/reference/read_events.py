"""read_events.py LOG OUTPUT: what TensorBoard reads in each run of LOG, as {run: {tag: [[step, value], ...]}}."""

import json
import sys
from pathlib import Path

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

runs = {}
for folder in Path(sys.argv[1]).iterdir():
    events = EventAccumulator(str(folder), {"scalars": 0, "histograms": 0}).Reload()
    runs[folder.name] = {tag: [[e.step, e.value] for e in events.Scalars(tag)] for tag in events.Tags()["scalars"]} | {
        tag: [[e.step, vars(e.histogram_value)] for e in events.Histograms(tag)] for tag in events.Tags()["histograms"]
    }
Path(sys.argv[2]).write_text(json.dumps(runs))
