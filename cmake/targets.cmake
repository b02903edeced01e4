# Each library was checked when it was linked, and GNU ld may not find its private dependencies a second time.
set(trainer_executable_link_options "$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:LINKER:--allow-shlib-undefined>")

# A folder is one translation unit, which is the fastest to build from scratch. The sources that are being edited are
# taken out of it, so that the next edit compiles only them. The scripts keep their list in this file.
if(EXISTS "${TRAINER_EDITED_SOURCES}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${TRAINER_EDITED_SOURCES}")
  file(STRINGS "${TRAINER_EDITED_SOURCES}" trainer_edited_sources)
  list(TRANSFORM trainer_edited_sources PREPEND "${trainer_SOURCE_DIR}/")
endif()

# The settings that all of our targets share. TORCH links libtorch and reuses a precompiled header.
# Where TRAINER_UNOPTIMIZED is set, for the tests and the examples, -O0 saves far more in compiling than it costs to run.
function(trainer_configure target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "TORCH" "" "")
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${trainer_SOURCE_DIR}>")
  # -fPIC for executables too, and no `_EXPORTS` macro: the precompiled header needs equal flags everywhere.
  target_compile_options(${target} PRIVATE -fPIC -Wall -Wextra $<$<BOOL:${TRAINER_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # It sees an overrun in `vector = {one}`, where there is none.
    target_compile_options(${target} PRIVATE -Wno-array-bounds -Wno-stringop-overread)
  endif()
  set_target_properties(${target} PROPERTIES DEFINE_SYMBOL "" UNITY_BUILD ${TRAINER_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 0)
  target_link_options(${target} PRIVATE "${trainer_executable_link_options}")
  target_link_libraries(${target} PRIVATE trainer::fmt)
  if(trainer_edited_sources)
    set_source_files_properties(${trainer_edited_sources}
      TARGET_DIRECTORY ${target} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
  set(precompiled trainer_precompiled)
  if(TRAINER_UNOPTIMIZED)
    # Hidden, so that these copies of inline functions do not replace the libraries' optimized ones.
    target_compile_options(${target} PRIVATE -O0 -fvisibility-inlines-hidden)
    set(precompiled trainer_precompiled_unoptimized)
  endif()
  if(arg_TORCH)
    target_link_libraries(${target} PUBLIC torch)
    if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
      target_precompile_headers(${target} REUSE_FROM ${precompiled})
    endif()
  endif()
endfunction()

# For a target that is installed. The build has the same layout, and uses the same path: to change it on installing,
# CMake would pad it with an empty entry, and the program would load libraries from its working folder.
function(trainer_find_libraries_in target folder)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "${folder}" BUILD_WITH_INSTALL_RPATH ON)
endfunction()

# trainer_add_library(NAME [TORCH] SOURCES ... [PUBLIC ...] [PRIVATE ...]) adds the layer `trainer_NAME`.
# No symbol may stay undefined, so a call into a higher layer fails to link.
function(trainer_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "TORCH" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(trainer_${name} SHARED ${arg_SOURCES})
  target_link_libraries(trainer_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  trainer_find_libraries_in(trainer_${name} "$ORIGIN")
  set_property(GLOBAL APPEND PROPERTY TRAINER_LAYERS trainer_${name})
  target_link_options(trainer_${name} PRIVATE LINKER:--no-undefined)
  target_compile_options(trainer_${name} PRIVATE -fno-semantic-interposition)
  if(arg_TORCH)
    trainer_configure(trainer_${name} TORCH)
  else()
    trainer_configure(trainer_${name})
  endif()
endfunction()

file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/precompiled.cpp" CONTENT "")
function(trainer_add_precompiled_header target)
  add_library(${target} OBJECT EXCLUDE_FROM_ALL "${PROJECT_BINARY_DIR}/precompiled.cpp")
  trainer_configure(${target})
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(${target} PRIVATE torch nlohmann_json::nlohmann_json)
  target_precompile_headers(${target} PRIVATE
    <filesystem> <fmt/format.h> <nlohmann/json.hpp> <torch/nn/module.h> <torch/types.h> <torch/utils.h>)
endfunction()
trainer_add_precompiled_header(trainer_precompiled)

# Our own plugins get our settings. Those under plugins/ are bundled: built and installed with the program.
set(TRAINER_IN_TREE ON)
function(trainer_adopt_plugin name)
  trainer_configure(${name} TORCH)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH parent)
  if(parent STREQUAL "${trainer_SOURCE_DIR}/plugins")
    set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/trainer/plugins")
    trainer_find_libraries_in(${name} "$ORIGIN/../..")
    add_dependencies(trainer ${name})
    install(TARGETS ${name} LIBRARY DESTINATION lib/trainer/plugins)
  endif()
endfunction()

# What a plugin, a test or a training loop links.
add_library(trainer_library INTERFACE)
add_library(trainer::library ALIAS trainer_library)
target_link_libraries(trainer_library INTERFACE trainer_api)
target_compile_features(trainer_library INTERFACE cxx_std_20)
target_link_options(trainer_library INTERFACE "${trainer_executable_link_options}")
