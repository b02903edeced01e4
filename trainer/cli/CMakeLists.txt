trainer_add_library(cli TORCH
  SOURCES check.cpp cli.cpp describe.cpp evaluate.cpp explain.cpp flags.cpp predict.cpp train.cpp
  PUBLIC trainer_training
  PRIVATE CLI11::CLI11)

configure_file(version.h.in include/trainer/cli/version.h)
target_include_directories(trainer_cli PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/include")

add_executable(trainer main.cpp)
trainer_configure(trainer)
target_link_libraries(trainer PRIVATE trainer_cli)
