# Third-party models and trainers, for the live tests of the Python package, on the oldest PyTorch that it supports.
name: trainer-frameworks
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pytorch=2.10=cpu_mkl*
  - transformers=5
  - accelerate=1
  - peft
  - lightning=2
  - torchvision
  - pytest=9
  - hypothesis
  - nlohmann_json=3.12
  - pip
  - setuptools
  - pip:
      - expecttest==0.3.0
