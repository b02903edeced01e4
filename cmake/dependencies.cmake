include("${CMAKE_CURRENT_LIST_DIR}/engine_dependencies.cmake")

find_package(CLI11 2.1 REQUIRED)
find_package(CURL REQUIRED)
find_package(cpptrace 1 REQUIRED)
# GNU libiconv's header hides the C library's, so where it is installed, its library must be linked.
find_library(Iconv_LIBRARY iconv)
if(Iconv_LIBRARY)
  set(Iconv_IS_BUILT_IN FALSE)
else()
  unset(Iconv_LIBRARY CACHE)
endif()
find_package(Iconv REQUIRED)
find_package(LibArchive REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

# For C libraries whose CMake package only some distributions ship.
function(trainer_find_c_library target header library)
  find_path(${target}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${target}_LIBRARY ${library} REQUIRED)
  add_library(trainer::${target} UNKNOWN IMPORTED)
  set_target_properties(trainer::${target} PROPERTIES
    IMPORTED_LOCATION "${${target}_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${${target}_INCLUDE_DIR}")
endfunction()

trainer_find_c_library(pcre2 pcre2.h pcre2-8)
trainer_find_c_library(utf8proc utf8proc.h utf8proc)
