# Hugging Face's Trainer, on the PyTorch whose libtorch we build with.
name: trainer-peer
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pytorch=2.14.1=cpu_mkl*
  - transformers=5
  - accelerate=1
