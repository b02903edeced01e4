trainer_add_library(distributed TORCH
  SOURCES
    backends.cpp channel.cpp data_parallel.cpp devices.cpp exit_status.cpp follower.cpp group.cpp local_ranks.cpp
    meeting.cpp monitor.cpp options.cpp placement.cpp rank.cpp signals.cpp sockets.cpp stack_box.cpp supervisor.cpp
    tables.cpp
  PUBLIC trainer_io
  PRIVATE Threads::Threads cpptrace::cpptrace)

# libtorch ships ProcessGroupGloo.hpp without the Gloo headers that it includes. Each becomes our declarations.
foreach(header algorithm common/error context rendezvous/store transport/device)
  file(CONFIGURE OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/include/gloo/${header}.h"
       CONTENT "#include \"trainer/distributed/gloo_declarations.h\"\n")
endforeach()
target_include_directories(trainer_distributed PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/include")
