# All that engine/ and the folders beneath it need.
find_package(Torch REQUIRED)
if(Torch_VERSION VERSION_LESS 2.10)
  message(FATAL_ERROR "trainer needs libtorch 2.10 or later, and found ${Torch_VERSION} in ${Torch_DIR}")
endif()

find_package(nlohmann_json 3.11 REQUIRED)

# GCC 12 has no std::format, and {fmt} compiles faster besides. A wheel of PyTorch
# has its headers, and conda's libtorch depends on the library.
find_package(fmt QUIET)
add_library(trainer_fmt INTERFACE)
add_library(trainer::fmt ALIAS trainer_fmt)
if(fmt_FOUND)
  target_link_libraries(trainer_fmt INTERFACE fmt::fmt)
else()
  find_path(fmt_INCLUDE_DIR fmt/format.h HINTS ${TORCH_INCLUDE_DIRS} REQUIRED)
  target_include_directories(trainer_fmt SYSTEM INTERFACE "${fmt_INCLUDE_DIR}")
  target_compile_definitions(trainer_fmt INTERFACE FMT_HEADER_ONLY)
endif()
