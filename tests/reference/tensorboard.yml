# The real TensorBoard, to read our event files. It does not install beside PyTorch's protobuf.
name: trainer-tensorboard
channels:
  - conda-forge
dependencies:
  - python=3.12
  - tensorboard=2
