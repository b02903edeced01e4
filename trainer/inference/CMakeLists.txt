trainer_add_library(inference TORCH
  SOURCES
    error_analysis.cpp evaluation.cpp export.cpp hub_head.cpp inference.cpp inspection.cpp peft_adapter.cpp
    prediction_format.cpp prediction_loop.cpp pretrained_archive.cpp trained_model.cpp
  PUBLIC trainer_run)
