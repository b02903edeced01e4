# trainer_add_plugin(NAME SOURCES ...) adds the target NAME, which builds NAME.so in the current binary folder.
# This file is installed with the package.
function(trainer_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES")
  if(NOT arg_SOURCES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: trainer_add_plugin(NAME SOURCES FILE...)")
  endif()
  add_library(${name} MODULE ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE trainer::library)
  # A missing definition fails the build, and not the first run.
  target_link_options(${name} PRIVATE LINKER:--no-undefined)
  set_target_properties(${name} PROPERTIES
    PREFIX ""
    SUFFIX ".so"
    CXX_SCAN_FOR_MODULES OFF
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  # Set only in our own folders, so that a project which fetches us keeps its own settings.
  if(TRAINER_IN_TREE)
    trainer_adopt_plugin(${name})
  endif()
endfunction()
