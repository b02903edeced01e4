trainer_add_library(models TORCH SOURCES basic_classifier.cpp failures.cpp model.cpp PUBLIC trainer_metrics trainer_nn)
