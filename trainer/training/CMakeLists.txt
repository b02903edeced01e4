trainer_add_library(training TORCH
  SOURCES
    archive.cpp builtins.cpp corpus.cpp epoch_table.cpp evaluation.cpp experiment.cpp history.cpp inference.cpp
    learner.cpp non_finite.cpp phase.cpp run_folder.cpp step_record.cpp
    stepper.cpp train.cpp training_loop.cpp
  PUBLIC trainer_diagnosis trainer_optim)
