trainer_add_library(training TORCH
  SOURCES
    archive_check.cpp engine_setup.cpp frozen_base.cpp mlflow.cpp mlflow_client.cpp model_copy.cpp optimizers.cpp
    setup_checks.cpp sharded_optimizer.cpp tensorboard.cpp train.cpp train_probe.cpp train_state.cpp
    train_state_snapshot.cpp train_step.cpp training_loop.cpp training_loop_state.cpp validation_schedule.cpp
  PUBLIC trainer_inference)
