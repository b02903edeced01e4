trainer_add_library(nn TORCH
  SOURCES
    activations.cpp cnn.cpp crf.cpp embedders.cpp embedding.cpp feed_forward.cpp initializers.cpp layers.cpp
    module.cpp parameters.cpp poolers.cpp recurrent.cpp regularizer.cpp sequence_encoders.cpp transformer_encoder.cpp
    viterbi.cpp
  PUBLIC trainer_diagnosis trainer_kernels trainer_weights)
