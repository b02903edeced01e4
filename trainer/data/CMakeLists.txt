trainer_add_library(data TORCH
  SOURCES
    batch.cpp batch_samplers.cpp csv.cpp data_loader.cpp dataset.cpp indexers.cpp instance.cpp packed.cpp
    records.cpp similar_labels.cpp text_classification.cpp
  PUBLIC trainer_text)
