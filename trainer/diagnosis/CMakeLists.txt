trainer_add_library(diagnosis TORCH
  SOURCES
    device_timer.cpp exceptions.cpp findings.cpp mistakes.cpp model_view.cpp operation_log.cpp operations.cpp
    parameter_set.cpp probe.cpp probe_pass.cpp pruning.cpp replay.cpp replicas.cpp slow_ranks.cpp state_writes.cpp
    trace.cpp unregistered.cpp untracked_state.cpp usage_monitor.cpp verdict.cpp zero_gradients.cpp
  PUBLIC trainer_distributed)

# The layout of at::RecordFunction depends on NDEBUG, and libtorch's releases are built with it.
set_source_files_properties(operations.cpp PROPERTIES
  COMPILE_DEFINITIONS NDEBUG
  SKIP_PRECOMPILE_HEADERS ON
  SKIP_UNITY_BUILD_INCLUSION ON)
