# The Python libraries that the tests compare us with. The product does not use them.
name: trainer-reference
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pytorch=2.14.1=cpu_mkl*
  - transformers=5
  - jsonschema=4
