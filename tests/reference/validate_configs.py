"""validate_configs.py SCHEMA CONFIGS OUTPUT: lists what violates the schema in each config of a JSON object."""

import json
import sys
from pathlib import Path

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

schema, configs = (json.loads(Path(name).read_bytes()) for name in sys.argv[1:3])
Draft202012Validator.check_schema(schema)
validator = Draft202012Validator(schema)


def violations(config):
    causes = (best_match([error]) for error in validator.iter_errors(config))
    return [f"{cause.json_path}: {cause.message}" for cause in causes]


Path(sys.argv[3]).write_text(json.dumps({name: violations(config) for name, config in configs.items()}))
