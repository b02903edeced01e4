trainer_add_library(registry
  SOURCES
    config.cpp diagnostic.cpp explanations.cpp fields.cpp jsonnet.cpp overrides.cpp plugin.cpp positions.cpp regex.cpp registry.cpp
    render.cpp wording.cpp
  PUBLIC nlohmann_json::nlohmann_json
  PRIVATE trainer_jsonnet trainer::pcre2 ${CMAKE_DL_LIBS})
