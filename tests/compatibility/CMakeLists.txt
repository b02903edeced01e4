# The examples of each release, unchanged, against today's headers.
trainer_add_plugin(v1_custom_model SOURCES v1/examples/custom_model/model.cpp)
add_executable(v1_custom_model_test v1/examples/custom_model/contract_test.cpp)
add_executable(v1_own_loop v1/examples/own_loop/main.cpp)
foreach(program IN ITEMS v1_custom_model_test v1_own_loop)
  trainer_configure(${program} TORCH)
  target_link_libraries(${program} PRIVATE trainer::library)
endforeach()

add_custom_target(released_examples)
add_dependencies(released_examples v1_custom_model v1_custom_model_test v1_own_loop)
