trainer_add_library(data TORCH
  SOURCES
    batch.cpp batch_samplers.cpp choice_readers.cpp conll.cpp csv.cpp data_loader.cpp dataset.cpp indexers.cpp
    instance.cpp label_checks.cpp packed.cpp pair_readers.cpp reader.cpp records.cpp sentiment_trees.cpp
    tagging_readers.cpp text_classification.cpp transformer_indexer.cpp
  PUBLIC trainer_text)
