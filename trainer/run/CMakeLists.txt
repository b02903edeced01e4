trainer_add_library(run TORCH
  SOURCES
    checkpoint_migration.cpp checkpoints.cpp comparison.cpp data_fingerprint.cpp epoch_log.cpp epoch_table.cpp
    epoch_totals.cpp fingerprint.cpp history.cpp memory_use.cpp report_recorder.cpp run_files.cpp run_folder.cpp
    run_log.cpp
  PUBLIC trainer_experiment)
