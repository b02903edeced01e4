# The engine as a project of its own: with libtorch and two header-only libraries, and nothing else of trainer.
cmake_minimum_required(VERSION 3.25)
project(engine_alone LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(TRAINER_UNITY_BUILD ON)
set(TRAINER_WERROR ON)
cmake_path(SET trainer_SOURCE_DIR NORMALIZE "${CMAKE_CURRENT_SOURCE_DIR}/../../..")

include("${trainer_SOURCE_DIR}/cmake/engine_dependencies.cmake")
include("${trainer_SOURCE_DIR}/cmake/targets.cmake")
foreach(folder base distributed diagnosis engine)
  add_subdirectory("${trainer_SOURCE_DIR}/trainer/${folder}" ${folder})
endforeach()

add_executable(engine_alone main.cpp)
trainer_configure(engine_alone TORCH)
target_link_libraries(engine_alone PRIVATE trainer_engine)
