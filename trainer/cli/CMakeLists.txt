trainer_add_library(cli TORCH
  SOURCES
    check.cpp cli.cpp compare.cpp describe.cpp doctor.cpp evaluate.cpp explain.cpp export.cpp flags.cpp init.cpp
    inspect.cpp new_plugin.cpp predict.cpp train.cpp
  PUBLIC trainer_api
  PRIVATE CLI11::CLI11 trainer_doctor trainer_init)

configure_file(version.h.in include/trainer/cli/version.h)
trainer_embed("${CMAKE_CURRENT_BINARY_DIR}/include/trainer/cli/example_plugin.h" kExamplePlugin
  "${PROJECT_SOURCE_DIR}/examples/custom_model"
  CMakeLists.txt README.md config.jsonnet contract_test.cpp data/train.csv data/validation.csv model.cpp)
target_include_directories(trainer_cli PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/include")

add_executable(trainer main.cpp)
trainer_configure(trainer)
target_link_libraries(trainer PRIVATE trainer_cli)
