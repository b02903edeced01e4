# AllenNLP and allennlp-models on the PyTorch that trainer is built against. `scripts/python-environment` creates it.
# AllenNLP's own pins no longer resolve, and conda's protobuf conflicts with PyTorch's. So pip installs the last
# packages, without their dependencies.
name: trainer-models
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pytorch=2.14.1=cpu_mkl*
  - torchvision
  - transformers=4.49
  - spacy=3.8
  - spacy-model-en_core_web_sm=3.8
  - nltk=3.9
  - base58
  - boto3
  - cryptography
  - dill
  - ftfy
  - h5py
  - jsonnet
  - more-itertools
  - overrides=7
  - pillow
  - psutil
  - pyasn1-modules
  - pytest=9
  - python-lmdb
  - scikit-learn
  - termcolor
  - setuptools<81
  - pip
  - pip:
      - allennlp==2.10.1
      - accelerate==1.16.0
      - allennlp-models==2.10.1
      - cached_path==1.8.10
      - conllu==4.5.3
      - fairscale==0.4.13
      - google-api-core==2.46.2
      - google-auth==2.63.7
      - google-cloud-core==2.9.2
      - google-cloud-storage==3.18.2
      - google-crc32c==1.9.1
      - google-resumable-media==2.11.1
      - googleapis-common-protos==1.76.0
      - opentelemetry-api==1.46.2
      - peft==0.15.2
      - proto-plus==1.29.0
      - protobuf==7.37.1
      - py-rouge==1.1
      - sentencepiece==0.2.3
      - tensorboardX==2.6.5
      - word2number==1.1
