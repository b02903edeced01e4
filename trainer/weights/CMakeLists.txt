trainer_add_library(weights TORCH
  SOURCES
    pickle.cpp safetensors.cpp torch_file.cpp weights_file.cpp
  PUBLIC trainer_io)
