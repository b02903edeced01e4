trainer_add_library(metrics TORCH
  SOURCES accuracy.cpp f_scores.cpp macro_f1.cpp multi_label_f1.cpp regression_scores.cpp
  PUBLIC trainer_data)
