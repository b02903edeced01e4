trainer_add_library(distributed TORCH
  SOURCES
    backends.cpp compression.cpp embedding_rows.cpp gradient_reducer.cpp group.cpp
  PUBLIC trainer_base)

# libtorch ships ProcessGroupGloo.hpp without the Gloo headers that it includes. A stub for each includes ours.
foreach(header algorithm common/error context rendezvous/store transport/device)
  file(CONFIGURE OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/include/gloo/${header}.h"
       CONTENT "#include \"trainer/distributed/gloo_declarations.h\"\n")
endforeach()
target_include_directories(trainer_distributed PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/include>")
