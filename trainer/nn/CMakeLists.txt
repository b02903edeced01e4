trainer_add_library(nn TORCH
  SOURCES
    activations.cpp cnn.cpp crf.cpp embedders.cpp embedding.cpp feed_forward.cpp initializers.cpp
    layers.cpp module.cpp parameters.cpp pickle.cpp poolers.cpp recurrent.cpp regularizer.cpp safetensors.cpp
    sequence_encoders.cpp torch_file.cpp transformer.cpp transformer_embedder.cpp transformer_encoder.cpp
    transformer_files.cpp viterbi.cpp weights_file.cpp
  PUBLIC trainer_kernels)
