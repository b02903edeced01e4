trainer_add_library(optim TORCH
  SOURCES gradients.cpp optimizer.cpp optimizers.cpp schedulers.cpp
  PUBLIC trainer_nn)
