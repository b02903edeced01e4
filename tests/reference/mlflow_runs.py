"""mlflow_runs.py URI EXPERIMENT OUTPUT: the experiment's runs, as MLflow's own client reads them."""

import json
import sys
from pathlib import Path

import mlflow

uri, experiment, output = sys.argv[1:]
client = mlflow.MlflowClient(uri)
runs = {
    run.info.run_name: {
        "status": run.info.status,
        "params": run.data.params,
        "tags": run.data.tags,
        "metrics": {
            key: sorted([entry.step, entry.value] for entry in client.get_metric_history(run.info.run_id, key))
            for key in run.data.metrics
        },
    }
    for run in client.search_runs([client.get_experiment_by_name(experiment).experiment_id])
}
Path(output).write_text(json.dumps(runs))
