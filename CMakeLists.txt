cmake_minimum_required(VERSION 3.25)
project(trainer VERSION 0.1.0 DESCRIPTION "A config-driven trainer for text models" LANGUAGES C CXX)

option(TRAINER_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TRAINER_WERROR "Treat compiler warnings as errors" OFF)
option(TRAINER_UNITY_BUILD "Compile each library as one translation unit" ON)
set(TRAINER_EDITED_SOURCES "" CACHE FILEPATH "A file that lists the sources to compile by themselves even so")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
# A library that changes only inside does not make its users link again.
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)
# Installed files look beside themselves first, and then where their dependencies were during the build.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

include(cmake/dependencies.cmake)
include(cmake/embed.cmake)
include(cmake/jsonnet.cmake)
include(cmake/targets.cmake)
include(cmake/plugin.cmake)

add_subdirectory(trainer/base)
add_subdirectory(registry)
add_subdirectory(trainer)
add_executable(trainer::program ALIAS trainer)
add_subdirectory(plugins/gallery)
add_subdirectory(plugins/parquet)
add_subdirectory(plugins/python)
add_subdirectory(plugins/rewrite)

include(cmake/package.cmake)

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(benchmarks)
endif()

if(TRAINER_BUILD_TESTS)
  enable_testing()
  set(TRAINER_UNOPTIMIZED ON)
  trainer_add_precompiled_header(trainer_precompiled_unoptimized)
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
