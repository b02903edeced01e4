add_library(trainer_gallery MODULE
  conditional.cpp faults.cpp gallery.cpp gan.cpp healthy.cpp state.cpp text_model.cpp unused.cpp)
trainer_configure(trainer_gallery TORCH)
target_link_libraries(trainer_gallery PRIVATE trainer_models)
set_target_properties(trainer_gallery PROPERTIES
  PREFIX ""
  OUTPUT_NAME gallery
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/trainer/plugins")
add_dependencies(trainer trainer_gallery)
