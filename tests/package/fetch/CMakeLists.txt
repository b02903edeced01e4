# A user's project, which builds trainer from a git URL, and the example plugin with it.
cmake_minimum_required(VERSION 3.25)
project(fetching LANGUAGES C CXX)

include(FetchContent)
FetchContent_Declare(Trainer GIT_REPOSITORY "${REPOSITORY}" GIT_TAG "${COMMIT}")
FetchContent_MakeAvailable(Trainer)

enable_testing()
add_subdirectory(custom_model)
file(GENERATE OUTPUT program.txt CONTENT "$<TARGET_FILE:trainer::program>")
