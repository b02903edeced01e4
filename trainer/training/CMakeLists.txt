trainer_add_library(training TORCH
  SOURCES
    archive.cpp assignment.cpp builtins.cpp callback.cpp checkpoints.cpp contract.cpp corpus.cpp epoch_table.cpp
    evaluation.cpp experiment.cpp export.cpp history.cpp inference.cpp inspection.cpp journal.cpp learner.cpp
    learner_state.cpp non_finite.cpp numerics.cpp parallel_training.cpp phase.cpp recovery.cpp run_folder.cpp
    run_log.cpp saved_model.cpp step_record.cpp stepper.cpp tensorboard.cpp train.cpp training_loop.cpp
    training_loop_state.cpp
  PUBLIC trainer_diagnosis trainer_optim trainer_report)
