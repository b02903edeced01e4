trainer_add_library(metrics TORCH SOURCES accuracy.cpp f_scores.cpp PUBLIC trainer_data)
