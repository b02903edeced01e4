find_package(Catch2 3 REQUIRED)
find_package(rapidcheck REQUIRED)
include(Catch)

set(TRAINER_ALLENNLP_PYTHON "" CACHE FILEPATH "A Python with AllenNLP; comparisons are skipped without it")
set(TRAINER_REFERENCE_PYTHON "" CACHE FILEPATH "A Python with PyTorch and transformers; comparisons are skipped without it")
set(TRAINER_TENSORBOARD_PYTHON "" CACHE FILEPATH "A Python with TensorBoard; its test is skipped without it")

# The real command line with a few more components, whose oddities no built-in model has.
add_executable(trainer_with_fixtures
  fixtures/main.cpp fixtures/odd_model.cpp fixtures/own_loop.cpp fixtures/spy_optimizer.cpp)
trainer_configure(trainer_with_fixtures TORCH)
target_link_libraries(trainer_with_fixtures PRIVATE trainer_cli)

add_executable(engine_alone engine/alone/main.cpp)
trainer_configure(engine_alone TORCH)
target_link_libraries(engine_alone PRIVATE trainer_engine)

add_subdirectory(compatibility)
add_subdirectory(fuzz)
add_subdirectory(plugins/fixtures)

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

add_library(test_support STATIC
  support/configs.cpp support/event_reader.cpp support/http_server.cpp support/main.cpp support/process.cpp support/recorded.cpp
  support/runs.cpp support/scratch.cpp support/tiny_bert.cpp)
trainer_configure(test_support TORCH)
target_include_directories(test_support PUBLIC "${CMAKE_CURRENT_BINARY_DIR}/include")
target_link_libraries(test_support PUBLIC
  trainer_api Catch2::Catch2 LibArchive::LibArchive rapidcheck Threads::Threads)

add_custom_target(trainer_tests)

# trainer_add_tests(FOLDER SOURCE... [USES TARGET...]) adds the program FOLDER_tests. Its tests have the folder's name
# and their tags as labels, and may run or load the targets.
function(trainer_add_tests folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES")
  list(TRANSFORM arg_UNPARSED_ARGUMENTS PREPEND "${folder}/" OUTPUT_VARIABLE sources)
  add_executable(${folder}_tests ${sources})
  trainer_configure(${folder}_tests TORCH)
  target_link_libraries(${folder}_tests PRIVATE test_support)
  add_dependencies(${folder}_tests trainer trainer_with_fixtures ${arg_USES})
  add_dependencies(trainer_tests ${folder}_tests)
  catch_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST ADD_TAGS_AS_LABELS
    PROPERTIES LABELS ${folder} TIMEOUT 1200)
endfunction()

trainer_add_tests(api authoring_test.cpp own_loop_test.cpp USES plugin_fixtures)
trainer_add_tests(cli commands_test.cpp explain_test.cpp)
trainer_add_tests(compatibility
  api_headers.cpp api_layout_test.cpp api_names_model_parts.cpp api_names_own_loop.cpp api_names_plugin.cpp
  api_names_testing.cpp api_symbols_test.cpp archives_test.cpp codes_test.cpp examples_test.cpp runs_test.cpp USES
  released_examples)
trainer_add_tests(data
  batch_plan_test.cpp benchmark_readers_test.cpp packed_test.cpp readers_test.cpp tagging_readers_test.cpp)
trainer_add_tests(diagnosis replicas_test.cpp trace_test.cpp unused_parameters_test.cpp)
trainer_add_tests(distributed options_test.cpp)
trainer_add_tests(engine equivalence_test.cpp gradient_engine_test.cpp USES engine_alone)
trainer_add_tests(experiment archive_test.cpp)
trainer_add_tests(inference export_test.cpp)
trainer_add_tests(io files_test.cpp hub_test.cpp location_test.cpp)
trainer_add_tests(kernels devices_test.cpp kernels_test.cpp USES plugin_fixtures)
trainer_add_tests(launch failures_test.cpp nodes_test.cpp supervision_test.cpp)
trainer_add_tests(models allennlp_test.cpp oracle_test.cpp)
trainer_add_tests(nn crf_test.cpp)
trainer_add_tests(optim optimizers_test.cpp schedulers_test.cpp)
trainer_add_tests(plugins
  gallery_test.cpp loading_test.cpp rewrite_labels_test.cpp rewrite_model_test.cpp schema_test.cpp USES
  plugin_fixtures)
trainer_add_tests(registry config_test.cpp fields_test.cpp json_schema_test.cpp USES plugin_fixtures)
trainer_add_tests(report event_file_test.cpp report_test.cpp)
trainer_add_tests(run data_fingerprint_test.cpp recovery_test.cpp run_folder_test.cpp)
trainer_add_tests(text piece_models_test.cpp tag_scheme_test.cpp tokenizers_test.cpp vocabulary_test.cpp)
trainer_add_tests(training batch_source_test.cpp setup_test.cpp tensorboard_test.cpp training_test.cpp)
trainer_add_tests(transformers checkpoints_test.cpp transformers_test.cpp)
trainer_add_tests(weights weights_file_test.cpp)

# The parts of the plugin `rewrite` that are tested by themselves.
set(rewrite_parts edits.cpp labels.cpp rouge.cpp text_scores.cpp)
list(TRANSFORM rewrite_parts PREPEND "${PROJECT_SOURCE_DIR}/plugins/rewrite/")
target_sources(plugins_tests PRIVATE ${rewrite_parts})

# Each of these must see one stable header alone.
file(GLOB name_checks compatibility/api_names_*.cpp)
set_source_files_properties(${name_checks} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Above, the kernels ran on the machine's best instruction set.
add_test(NAME "the kernels on portable instructions" COMMAND kernels_tests [kernels])
set_tests_properties("the kernels on portable instructions" PROPERTIES
  ENVIRONMENT ATEN_CPU_CAPABILITY=default LABELS kernels)

add_test(NAME "the engine builds alone with GCC 12" COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/engine/alone/check")
set_tests_properties("the engine builds alone with GCC 12" PROPERTIES LABELS "engine;live" PROCESSORS 2 TIMEOUT 1800)
