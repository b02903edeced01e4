# The plugin needs no Python to build: it loads the user's own libpython at run time.
trainer_add_plugin(python SOURCES
  allennlp.cpp environment.cpp interpreter.cpp plain.cpp python.cpp python_model.cpp python_source.cpp signatures.cpp)
target_link_libraries(python PRIVATE ${CMAKE_DL_LIBS})

# The Python package that the plugin imports is installed next to it.
file(GLOB host_files CONFIGURE_DEPENDS trainer_host/*.py)
set(host_folder "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/trainer/plugins/python/trainer_host")
set(copies "")
foreach(source IN LISTS host_files)
  cmake_path(GET source FILENAME name)
  add_custom_command(OUTPUT "${host_folder}/${name}" DEPENDS "${source}"
    COMMAND "${CMAKE_COMMAND}" -E copy "${source}" "${host_folder}/${name}")
  list(APPEND copies "${host_folder}/${name}")
endforeach()
add_custom_target(python_host DEPENDS ${copies})
add_dependencies(python python_host)
install(FILES ${copies} DESTINATION lib/trainer/plugins/python/trainer_host)
