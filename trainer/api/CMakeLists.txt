trainer_add_library(api TORCH
  SOURCES
    builtins.cpp contract.cpp parallel_training.cpp predictor.cpp
  PUBLIC trainer_readers trainer_training)
