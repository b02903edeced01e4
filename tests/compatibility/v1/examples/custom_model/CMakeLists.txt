cmake_minimum_required(VERSION 3.25)
project(custom_model LANGUAGES C CXX)

# A project around this one may have brought trainer in already, as with FetchContent.
if(NOT TARGET trainer::library)
  find_package(Trainer REQUIRED)
endif()

trainer_add_plugin(custom_model SOURCES model.cpp)

add_executable(custom_model_test contract_test.cpp)
target_link_libraries(custom_model_test PRIVATE trainer::library)
add_dependencies(custom_model_test custom_model)

enable_testing()
add_test(NAME custom_model_contract
  COMMAND custom_model_test "${CMAKE_CURRENT_SOURCE_DIR}/config.jsonnet" "$<TARGET_FILE:custom_model>")
