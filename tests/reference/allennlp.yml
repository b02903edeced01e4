# The real AllenNLP, as a reference for the tests and a peer for the benchmarks. Its own pins no longer resolve,
# so these are versions that work together, and pip installs the last three without their dependencies.
name: trainer-allennlp
channels:
  - conda-forge
dependencies:
  - python=3.9
  - pytorch=1.11.0=cpu*
  - torchvision=0.12.0=cpu*
  - transformers=4.20.1
  - tokenizers=0.12.1
  - spacy=3.1.4
  - spacy-model-en_core_web_sm=3.1.0
  - cached_path=1.1.6
  - huggingface_hub<0.11
  - numpy<1.24
  - typing_extensions=4.5.0
  - setuptools<70
  - termcolor=1.1.0
  - wandb=0.12.21
  - filelock=3.7.1
  - base58
  - dill
  - h5py
  - jsonnet
  - more-itertools
  - nltk
  - pytest
  - python-lmdb
  - requests
  - scikit-learn
  - scipy
  - sentencepiece
  - tensorboardx
  - tqdm
  - pip
  - pip:
      - allennlp==2.10.1
      - allennlp-models==2.10.1
      - fairscale==0.4.6
