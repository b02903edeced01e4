trainer_add_library(init TORCH
  SOURCES config_text.cpp data_sample.cpp init.cpp recipe.cpp task.cpp task_columns.cpp
  PUBLIC trainer_experiment trainer_readers)
