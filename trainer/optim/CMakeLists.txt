trainer_add_library(optim TORCH
  SOURCES
    adaptive_optimizers.cpp epoch_schedulers.cpp moving_average.cpp optimizer.cpp optimizers.cpp step_schedulers.cpp
  PUBLIC trainer_engine trainer_nn)
