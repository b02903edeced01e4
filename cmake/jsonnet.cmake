# Builds Jsonnet's C++ core as the static library `trainer_jsonnet`. No package has both the C library and
# the parser's headers, so the source is the makers' own Python source release.

set(jsonnet_version 0.22.0)
set(jsonnet_sha256 eae5d9bf23c778baad39390f88c13c03b2090dfb5dfa148d6e217df8c1448258)
set(TRAINER_JSONNET_SOURCE "" CACHE PATH "An unpacked Jsonnet ${jsonnet_version}; pip fetches one if this is empty")

function(trainer_fetch_jsonnet destination)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  set(work "${PROJECT_BINARY_DIR}/jsonnet-download")
  file(REMOVE_RECURSE "${work}")
  file(WRITE "${work}/requirements.txt" "jsonnet==${jsonnet_version} --hash=sha256:${jsonnet_sha256}\n")
  execute_process(
    COMMAND "${Python3_EXECUTABLE}" -m pip download --quiet --no-deps --no-binary jsonnet --require-hashes
            --requirement "${work}/requirements.txt" --dest "${work}"
    RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "pip could not fetch Jsonnet ${jsonnet_version}; set TRAINER_JSONNET_SOURCE to a copy")
  endif()
  file(ARCHIVE_EXTRACT INPUT "${work}/jsonnet-${jsonnet_version}.tar.gz" DESTINATION "${work}")
  file(RENAME "${work}/jsonnet-${jsonnet_version}" "${destination}")
  file(REMOVE_RECURSE "${work}")
endfunction()

set(jsonnet_source "${TRAINER_JSONNET_SOURCE}")
if(NOT jsonnet_source)
  set(jsonnet_source "${PROJECT_BINARY_DIR}/jsonnet-${jsonnet_version}")
  if(NOT EXISTS "${jsonnet_source}")
    trainer_fetch_jsonnet("${jsonnet_source}")
  endif()
endif()

# The core includes its standard library as a list of bytes.
set(jsonnet_generated "${PROJECT_BINARY_DIR}/jsonnet-generated")
file(READ "${jsonnet_source}/stdlib/std.jsonnet" jsonnet_stdlib HEX)
string(REGEX REPLACE "(..)" "0x\\1," jsonnet_stdlib "${jsonnet_stdlib}")
file(CONFIGURE OUTPUT "${jsonnet_generated}/std.jsonnet.h" CONTENT "${jsonnet_stdlib}0\n")

set(jsonnet_files
  core/desugarer core/formatter core/lexer core/libjsonnet core/parser core/pass core/path_utils
  core/static_analysis core/string_utils core/vm third_party/md5/md5 third_party/rapidyaml/rapidyaml)
list(TRANSFORM jsonnet_files REPLACE "(.+)" "${jsonnet_source}/\\1.cpp")

add_library(trainer_jsonnet STATIC ${jsonnet_files})
set_target_properties(trainer_jsonnet PROPERTIES
  CXX_STANDARD 17
  CXX_VISIBILITY_PRESET hidden
  EXPORT_COMPILE_COMMANDS OFF
  POSITION_INDEPENDENT_CODE ON)
target_compile_options(trainer_jsonnet PRIVATE -O1 -w)
target_include_directories(trainer_jsonnet SYSTEM INTERFACE "${jsonnet_source}/include" "${jsonnet_source}/core")
target_include_directories(trainer_jsonnet PRIVATE
  "${jsonnet_generated}"
  "${jsonnet_source}/include"
  "${jsonnet_source}/third_party/json"
  "${jsonnet_source}/third_party/md5"
  "${jsonnet_source}/third_party/rapidyaml")
