# What `cmake --install` and CPack deliver. The bundled plugins add themselves, in trainer_adopt_plugin.
include(CMakePackageConfigHelpers)

get_property(layers GLOBAL PROPERTY TRAINER_LAYERS)
list(REMOVE_ITEM layers trainer_cli)
foreach(layer IN LISTS layers)
  string(REPLACE "trainer_" "" name ${layer})
  set_target_properties(${layer} PROPERTIES EXPORT_NAME ${name})
endforeach()
set_target_properties(trainer_library PROPERTIES EXPORT_NAME library)
set_target_properties(trainer PROPERTIES EXPORT_NAME program)
trainer_find_libraries_in(trainer "$ORIGIN/../lib")

install(TARGETS trainer trainer_library ${layers} EXPORT TrainerTargets
  RUNTIME DESTINATION bin
  LIBRARY DESTINATION lib
  INCLUDES DESTINATION include/trainer)
install(TARGETS trainer_cli LIBRARY DESTINATION lib)
install(CODE "set(trainer_source [[${PROJECT_SOURCE_DIR}]])")
install(SCRIPT cmake/install_headers.cmake)

configure_file(cmake/TrainerConfig.cmake.in package/TrainerConfig.cmake @ONLY)
write_basic_package_version_file(package/TrainerConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT TrainerTargets NAMESPACE trainer:: DESTINATION lib/cmake/Trainer)
install(
  FILES
    "${PROJECT_BINARY_DIR}/package/TrainerConfig.cmake"
    "${PROJECT_BINARY_DIR}/package/TrainerConfigVersion.cmake"
    cmake/plugin.cmake
  DESTINATION lib/cmake/Trainer)

install(FILES environment.yml environment-cuda12.yml environment-cuda13.yml CONTRIBUTING.md README.md
  DESTINATION share/trainer)
install(FILES "${jsonnet_source}/LICENSE" DESTINATION share/trainer/licenses/jsonnet)
install(DIRECTORY configs docs DESTINATION share/trainer)
install(DIRECTORY examples/allennlp_project examples/custom_model examples/own_loop examples/predictor
  examples/pytorch_model
  DESTINATION share/trainer/examples REGEX "/examples/[a-z_]+/(build|run)$|/__pycache__$" EXCLUDE)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME "trainer-${PROJECT_VERSION}-libtorch${Torch_VERSION}-${CMAKE_SYSTEM_PROCESSOR}")
  include(CPack)
endif()
