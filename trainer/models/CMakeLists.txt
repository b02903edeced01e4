trainer_add_library(models TORCH
  SOURCES
    basic_classifier.cpp crf_tagger.cpp failures.cpp model.cpp pretrained_models.cpp problem.cpp problem_types.cpp
    tagger.cpp transformer_mc.cpp
  PUBLIC trainer_metrics trainer_transformers)
