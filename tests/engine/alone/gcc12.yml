# The oldest compiler that the engine supports.
name: trainer-gcc12
channels:
  - conda-forge
dependencies:
  - gxx_linux-64=12
