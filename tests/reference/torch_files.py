"""torch_files.py FOLDER: a state dict in `torch.save`'s formats and as safetensors, and pickles with a call."""

import os
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file

folder = Path(sys.argv[1])


class Call:
    """Unpickling it would make the folder `called` in the working directory."""

    def __reduce__(self):
        return os.mkdir, ("called",)


torch.manual_seed(0)
base = torch.randn(4, 6)
state = torch.nn.BatchNorm1d(3).state_dict()
state.update(base=base, turned=base.t(), part=base[1:3, ::2], repeated=base[0].expand(2, 6), empty=torch.zeros(0, 2))
state.update(parameter=torch.nn.Parameter(base * 2), half=base.half(), brain=base.bfloat16(), flags=base > 0)
save_file({name: tensor.detach().contiguous().clone() for name, tensor in state.items()}, folder / "expected")
for name, zipped in ("zip", True), ("legacy", False):
    torch.save(state, folder / name, _use_new_zipfile_serialization=zipped)
    torch.save(state, folder / f"{name}_protocol_4", _use_new_zipfile_serialization=zipped, pickle_protocol=4)
    torch.save({**state, "call": Call()}, folder / f"{name}_call", _use_new_zipfile_serialization=zipped)
