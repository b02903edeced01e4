find_package(Catch2 3 REQUIRED)
find_package(rapidcheck REQUIRED)
include(Catch)

set(TRAINER_ALLENNLP_PYTHON "" CACHE FILEPATH "A Python with AllenNLP; comparisons are skipped without it")
set(TRAINER_REFERENCE_PYTHON "" CACHE FILEPATH "A Python with PyTorch and transformers; comparisons are skipped without it")
set(TRAINER_TENSORBOARD_PYTHON "" CACHE FILEPATH "A Python with TensorBoard; its test is skipped without it")

# The real command line with a few more components, whose oddities no built-in model has.
add_executable(trainer_with_fixtures fixtures/main.cpp fixtures/odd_model.cpp fixtures/spy_optimizer.cpp)
trainer_configure(trainer_with_fixtures TORCH)
target_link_libraries(trainer_with_fixtures PRIVATE trainer_cli)

add_subdirectory(fuzz)
add_subdirectory(plugins/fixtures)

# The parts of the plugin `rewrite` that are tested by themselves.
set(rewrite_parts edits.cpp labels.cpp rouge.cpp text_scores.cpp)
list(TRANSFORM rewrite_parts PREPEND "${PROJECT_SOURCE_DIR}/plugins/rewrite/")

add_executable(trainer_tests
  ${rewrite_parts}
  support/configs.cpp support/http_server.cpp support/process.cpp support/runs.cpp support/scratch.cpp
  support/tiny_bert.cpp
  cli/commands_test.cpp cli/explain_test.cpp
  data/batch_plan_test.cpp data/benchmark_readers_test.cpp data/packed_test.cpp data/readers_test.cpp
  data/tagging_readers_test.cpp
  diagnosis/replicas_test.cpp diagnosis/trace_test.cpp diagnosis/unused_parameters_test.cpp
  distributed/equivalence_test.cpp distributed/failures_test.cpp distributed/nodes_test.cpp distributed/options_test.cpp
  distributed/supervision_test.cpp
  io/files_test.cpp io/hub_test.cpp io/location_test.cpp
  kernels/kernels_test.cpp
  nn/checkpoints_test.cpp nn/crf_test.cpp
  optim/optimizers_test.cpp optim/schedulers_test.cpp
  plugins/authoring_test.cpp plugins/gallery_test.cpp plugins/loading_test.cpp
  plugins/rewrite_labels_test.cpp plugins/rewrite_model_test.cpp plugins/schema_test.cpp
  reference/allennlp_test.cpp reference/oracle_test.cpp reference/transformers_test.cpp
  registry/config_test.cpp registry/fields_test.cpp
  text/piece_models_test.cpp text/tag_scheme_test.cpp text/tokenizers_test.cpp text/vocabulary_test.cpp
  training/archive_test.cpp training/devices_test.cpp training/export_test.cpp training/recovery_test.cpp
  training/report_test.cpp training/run_folder_test.cpp training/setup_test.cpp training/tensorboard_test.cpp
  training/training_test.cpp)
trainer_configure(trainer_tests TORCH)
set_target_properties(trainer_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 15)
target_link_libraries(trainer_tests PRIVATE
  trainer_training Catch2::Catch2WithMain LibArchive::LibArchive rapidcheck Threads::Threads)
add_dependencies(trainer_tests trainer trainer_with_fixtures plugin_fixtures)

file(CONFIGURE OUTPUT include/tests/support/paths.h @ONLY CONTENT [[
#pragma once
namespace trainer::test {
inline constexpr const char* kSourceFolder = "@PROJECT_SOURCE_DIR@";
inline constexpr const char* kBinaryFolder = "@CMAKE_RUNTIME_OUTPUT_DIRECTORY@";
inline constexpr const char* kReferencePython = "@TRAINER_REFERENCE_PYTHON@";
inline constexpr const char* kAllenNlpPython = "@TRAINER_ALLENNLP_PYTHON@";
inline constexpr const char* kTensorBoardPython = "@TRAINER_TENSORBOARD_PYTHON@";
}
]])
target_include_directories(trainer_tests PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/include")

catch_discover_tests(trainer_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 1200)

# Above, the kernels ran on the machine's best instruction set.
add_test(NAME "the kernels on portable instructions" COMMAND trainer_tests [kernels])
set_tests_properties("the kernels on portable instructions" PROPERTIES ENVIRONMENT ATEN_CPU_CAPABILITY=default)
