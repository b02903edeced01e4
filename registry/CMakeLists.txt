trainer_add_library(registry
  SOURCES
    catalog.cpp codecs.cpp config.cpp diagnostic.cpp explanations.cpp fields.cpp jsonnet.cpp overrides.cpp
    plugin_loader.cpp positions.cpp regex.cpp registry.cpp render.cpp schema.cpp wording.cpp
  PUBLIC nlohmann_json::nlohmann_json
  PRIVATE trainer_jsonnet trainer::pcre2 ${CMAKE_DL_LIBS})
target_compile_definitions(trainer_registry PRIVATE TRAINER_LIBTORCH_VERSION="${Torch_VERSION}")
