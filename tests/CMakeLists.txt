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

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
trainer_configure(test_support TORCH)
target_include_directories(test_support PUBLIC "${CMAKE_CURRENT_BINARY_DIR}/include")
target_link_libraries(test_support PUBLIC
  trainer_api Catch2::Catch2WithMain LibArchive::LibArchive rapidcheck Threads::Threads)

add_custom_target(trainer_tests)

# trainer_add_tests(FOLDER [TARGET...]) adds the program FOLDER_tests from the folder's sources. Its tests have the
# folder's name and their tags as labels, and may run or load the targets.
function(trainer_add_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_tests ${sources})
  trainer_configure(${folder}_tests TORCH)
  target_link_libraries(${folder}_tests PRIVATE test_support)
  add_dependencies(${folder}_tests trainer trainer_with_fixtures ${ARGN})
  add_dependencies(trainer_tests ${folder}_tests)
  catch_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST ADD_TAGS_AS_LABELS
    PROPERTIES LABELS ${folder} TIMEOUT 1200)
endfunction()

foreach(folder IN ITEMS
    cli data diagnosis distributed experiment inference io launch models nn optim report run text training
    transformers weights)
  trainer_add_tests(${folder})
endforeach()
foreach(folder IN ITEMS api kernels plugins registry)
  trainer_add_tests(${folder} plugin_fixtures)
endforeach()
trainer_add_tests(compatibility released_examples)
trainer_add_tests(engine engine_alone)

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
