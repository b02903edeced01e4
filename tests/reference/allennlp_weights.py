"""allennlp_weights.py ARCHIVE OUTPUT: writes the weights of an AllenNLP archive as safetensors."""

import io
import sys
import tarfile

import torch
from safetensors.torch import save_file

with tarfile.open(sys.argv[1]) as archive:
    save_file(torch.load(io.BytesIO(archive.extractfile("weights.th").read()), weights_only=True), sys.argv[2])
