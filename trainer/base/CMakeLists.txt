trainer_add_library(base
  SOURCES
    diagnostic.cpp escaping.cpp explanations.cpp json.cpp render.cpp wording.cpp
  PUBLIC nlohmann_json::nlohmann_json)
