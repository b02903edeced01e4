trainer_add_library(registry
  SOURCES
    catalog.cpp codecs.cpp config.cpp evaluated_source.cpp fields.cpp jsonnet.cpp limits.cpp overrides.cpp
    plugin_loader.cpp positions.cpp regex.cpp registry.cpp schema.cpp
  PUBLIC trainer_base
  PRIVATE trainer_jsonnet trainer::pcre2 ${CMAKE_DL_LIBS})
target_compile_definitions(trainer_registry PRIVATE TRAINER_LIBTORCH_VERSION="${Torch_VERSION}")
