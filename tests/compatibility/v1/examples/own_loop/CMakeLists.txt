cmake_minimum_required(VERSION 3.25)
project(own_loop LANGUAGES C CXX)

# A project around this one may have brought trainer in already, as with FetchContent.
if(NOT TARGET trainer::library)
  find_package(Trainer REQUIRED)
endif()

add_executable(own_loop main.cpp)
target_link_libraries(own_loop PRIVATE trainer::library)
