trainer_add_library(inference TORCH
  SOURCES
    evaluation.cpp export.cpp inference.cpp inspection.cpp
  PUBLIC trainer_run)
