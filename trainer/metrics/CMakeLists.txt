trainer_add_library(metrics TORCH SOURCES accuracy.cpp PUBLIC trainer_registry)
