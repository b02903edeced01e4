cmake_minimum_required(VERSION 3.25)
project(classify LANGUAGES C CXX)

# A project around this one may have brought trainer in already, as with FetchContent.
if(NOT TARGET trainer::library)
  find_package(Trainer REQUIRED)
endif()

add_executable(classify main.cpp)
target_link_libraries(classify PRIVATE trainer::library)
