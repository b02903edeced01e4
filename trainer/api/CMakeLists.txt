trainer_add_library(api TORCH
  SOURCES
    builtins.cpp contract.cpp parallel_training.cpp
  PUBLIC trainer_readers trainer_training)
