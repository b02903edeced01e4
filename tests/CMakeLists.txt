find_package(Catch2 3 REQUIRED)
find_package(rapidcheck REQUIRED)
include(Catch)

set(TRAINER_ALLENNLP_PYTHON "" CACHE FILEPATH "A Python with AllenNLP; comparisons are skipped without it")
set(TRAINER_REFERENCE_PYTHON "" CACHE FILEPATH "A Python with PyTorch and transformers; comparisons are skipped without it")
set(TRAINER_TENSORBOARD_PYTHON "" CACHE FILEPATH "A Python with TensorBoard; its test is skipped without it")
set(TRAINER_MLFLOW_PYTHON "" CACHE FILEPATH "A Python with MLflow and pyarrow; their tests are skipped without it")
set(TRAINER_BROWSER_PYTHON "" CACHE FILEPATH "A Python with Selenium and Firefox; their test is skipped without it")

# The real command line with a few more components, whose oddities no built-in model has.
add_executable(trainer_with_fixtures
  fixtures/main.cpp fixtures/odd_model.cpp fixtures/own_loop.cpp fixtures/spy_optimizer.cpp)
trainer_configure(trainer_with_fixtures TORCH)
target_link_libraries(trainer_with_fixtures PRIVATE trainer_cli)

add_executable(engine_alone engine/alone/main.cpp)
trainer_configure(engine_alone TORCH)
target_link_libraries(engine_alone PRIVATE trainer_engine)

add_library(fake_driver MODULE fixtures/fake_driver.cpp)
trainer_configure(fake_driver)
set_target_properties(fake_driver PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/fake_driver")

add_subdirectory(compatibility)
add_subdirectory(plugins/fixtures)

file(CONFIGURE OUTPUT include/tests/support/paths.h @ONLY CONTENT [[
#pragma once
namespace trainer::test {
inline constexpr const char* kSourceFolder = "@PROJECT_SOURCE_DIR@";
inline constexpr const char* kBinaryFolder = "@CMAKE_RUNTIME_OUTPUT_DIRECTORY@";
inline constexpr const char* kReferencePython = "@TRAINER_REFERENCE_PYTHON@";
inline constexpr const char* kAllenNlpPython = "@TRAINER_ALLENNLP_PYTHON@";
inline constexpr const char* kTensorBoardPython = "@TRAINER_TENSORBOARD_PYTHON@";
inline constexpr const char* kMlflowPython = "@TRAINER_MLFLOW_PYTHON@";
inline constexpr const char* kBrowserPython = "@TRAINER_BROWSER_PYTHON@";
}
]])

add_library(test_support STATIC
  support/configs.cpp support/event_reader.cpp support/gpus.cpp support/http_server.cpp support/main.cpp
  support/process.cpp support/recorded.cpp support/runs.cpp support/scratch.cpp support/tables.cpp
  support/tiny_bert.cpp)
trainer_configure(test_support TORCH)
target_include_directories(test_support PUBLIC "${CMAKE_CURRENT_BINARY_DIR}/include")
target_link_libraries(test_support PUBLIC
  trainer_api trainer_init Catch2::Catch2 LibArchive::LibArchive rapidcheck Threads::Threads)

add_custom_target(trainer_tests)

# trainer_add_suite(NAME [TARGET...]) adds a program of tests, which may run or load the targets. Each has several
# folders, since every translation unit pays for libtorch's and Catch2's templates.
function(trainer_add_suite name)
  add_executable(${name})
  trainer_configure(${name} TORCH)
  target_link_libraries(${name} PRIVATE test_support)
  add_dependencies(${name} fake_driver trainer trainer_with_fixtures ${ARGN})
  add_dependencies(trainer_tests ${name})
endfunction()

# trainer_add_tests(SUITE FOLDER SOURCE...) adds a folder's tests, with its name and their tags as labels, and the
# target FOLDER_tests.
function(trainer_add_tests suite folder)
  list(TRANSFORM ARGN PREPEND "${folder}/" OUTPUT_VARIABLE sources)
  target_sources(${suite} PRIVATE ${sources})
  add_custom_target(${folder}_tests)
  add_dependencies(${folder}_tests ${suite})
  list(TRANSFORM ARGN REPLACE "(.+)\\.cpp" "[#\\1]" OUTPUT_VARIABLE file_tags)
  list(JOIN file_tags "," file_tags)
  catch_discover_tests(${suite} TEST_SPEC "${file_tags}" DISCOVERY_MODE PRE_TEST
    ADD_TAGS_AS_LABELS PROPERTIES LABELS ${folder} TIMEOUT 1200)
endfunction()

trainer_add_suite(engine_suite engine_alone habits)
trainer_add_tests(engine_suite distributed compression_test.cpp options_test.cpp)
trainer_add_tests(engine_suite diagnosis
  mistakes_test.cpp replicas_test.cpp trace_test.cpp unregistered_test.cpp unused_parameters_test.cpp)
trainer_add_tests(engine_suite engine
  autograd_test.cpp equivalence_test.cpp forward_state_test.cpp gradient_engine_test.cpp loss_scaling_test.cpp
  nccl_test.cpp side_effects_test.cpp)
trainer_add_tests(engine_suite launch
  communication_test.cpp failures_test.cpp nodes_test.cpp supervision_test.cpp surroundings_test.cpp)
trainer_add_tests(engine_suite doctor doctor_test.cpp)

trainer_add_suite(data_suite plugin_fixtures)
trainer_add_tests(data_suite registry config_test.cpp fields_test.cpp json_schema_test.cpp limits_test.cpp)
trainer_add_tests(data_suite io files_test.cpp hub_test.cpp location_test.cpp text_stream_test.cpp)
trainer_add_tests(data_suite report event_file_test.cpp report_test.cpp results_test.cpp)
trainer_add_tests(data_suite text piece_models_test.cpp tag_scheme_test.cpp tokenizers_test.cpp vocabulary_test.cpp)
trainer_add_tests(data_suite data
  batch_plan_test.cpp benchmark_readers_test.cpp json_rows_test.cpp packed_test.cpp readers_test.cpp tables_test.cpp
  tagging_readers_test.cpp targets_test.cpp validation_split_test.cpp)
trainer_add_tests(data_suite init init_test.cpp)
trainer_add_tests(data_suite weights weights_file_test.cpp)

trainer_add_suite(model_suite plugin_fixtures)
trainer_add_tests(model_suite kernels
  devices_test.cpp fused_test.cpp gpu_test.cpp kernels_test.cpp mixed_precision_test.cpp)
trainer_add_tests(model_suite metrics scores_test.cpp)
trainer_add_tests(model_suite nn crf_test.cpp embedding_test.cpp)
trainer_add_tests(model_suite optim optimizers_test.cpp schedulers_test.cpp)
trainer_add_tests(model_suite transformers
  checkpoints_test.cpp gradient_checkpointing_test.cpp heads_test.cpp hidden_states_test.cpp lora_test.cpp
  token_ids_test.cpp)
trainer_add_tests(model_suite models allennlp_test.cpp oracle_test.cpp problems_test.cpp)
if(TARGET parquet)
  set(parquet_tests parquet_test.cpp)
endif()
trainer_add_tests(model_suite plugins
  gallery_test.cpp loading_test.cpp rewrite_labels_test.cpp rewrite_model_test.cpp schema_test.cpp ${parquet_tests})

trainer_add_suite(training_suite classify plugin_fixtures released_examples)
trainer_add_tests(training_suite experiment archive_test.cpp fine_tuned_test.cpp other_configs_test.cpp
  revision_test.cpp)
trainer_add_tests(training_suite run
  data_fingerprint_test.cpp recovery_test.cpp replacement_test.cpp run_folder_test.cpp)
trainer_add_tests(training_suite inference export_test.cpp prediction_test.cpp)
trainer_add_tests(training_suite training
  batch_source_test.cpp length_test.cpp mlflow_test.cpp setup_test.cpp sharding_test.cpp tensorboard_test.cpp
  training_test.cpp)
trainer_add_tests(training_suite api authoring_test.cpp own_loop_test.cpp predictor_test.cpp)
trainer_add_tests(training_suite cli commands_test.cpp compare_test.cpp explain_test.cpp names_test.cpp)
trainer_add_tests(training_suite compatibility
  api_headers.cpp api_layout_test.cpp api_names_model_parts.cpp api_names_own_loop.cpp api_names_plugin.cpp
  api_names_testing.cpp api_symbols_test.cpp archives_test.cpp codes_test.cpp examples_test.cpp runs_test.cpp)

# The parts of the plugin `rewrite` that are tested by themselves.
set(rewrite_parts edits.cpp labels.cpp rouge.cpp text_scores.cpp)
list(TRANSFORM rewrite_parts PREPEND "${PROJECT_SOURCE_DIR}/plugins/rewrite/")
target_sources(model_suite PRIVATE ${rewrite_parts})

# Each of these must see one stable header alone.
file(GLOB name_checks compatibility/api_names_*.cpp)
set_source_files_properties(${name_checks} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Above, the kernels ran on the machine's best instruction set.
add_test(NAME "the kernels on portable instructions" COMMAND model_suite [kernels])
set_tests_properties("the kernels on portable instructions" PROPERTIES
  ENVIRONMENT ATEN_CPU_CAPABILITY=default LABELS kernels)

add_test(NAME "the engine builds alone with GCC 12" COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/engine/alone/check")
set_tests_properties("the engine builds alone with GCC 12" PROPERTIES LABELS "engine;live" PROCESSORS 2 TIMEOUT 1800)
