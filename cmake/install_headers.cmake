# Runs during installation: copies the stable headers of `trainer_source`, and those of ours that they include.
set(pending trainer/own_loop.h trainer/plugin.h trainer/predictor.h trainer/testing.h)
set(installed "")
while(pending)
  list(POP_FRONT pending header)
  list(APPEND installed "${header}")
  cmake_path(GET header PARENT_PATH folder)
  file(INSTALL "${trainer_source}/${header}" DESTINATION "${CMAKE_INSTALL_PREFIX}/include/trainer/${folder}")

  file(STRINGS "${trainer_source}/${header}" included REGEX "^#include \"")
  list(TRANSFORM included REPLACE "^#include \"([^\"]+)\".*" "\\1")
  list(APPEND pending ${included})
  list(REMOVE_ITEM pending ${installed})
endwhile()
