trainer_add_library(data TORCH
  SOURCES
    batch.cpp batch_samplers.cpp batch_source.cpp data_loader.cpp dataset.cpp indexers.cpp instance.cpp
    label_checks.cpp packed.cpp reader.cpp transformer_indexer.cpp unknown_tokens.cpp validation_split.cpp
  PUBLIC trainer_text)

add_subdirectory(readers)
