trainer_add_library(nn TORCH
  SOURCES
    bert.cpp bert_checkpoint.cpp layers.cpp module.cpp parameters.cpp regularizer.cpp safetensors.cpp seq2vec_encoders.cpp
    text_field_embedder.cpp token_embedders.cpp
  PUBLIC trainer_data)
