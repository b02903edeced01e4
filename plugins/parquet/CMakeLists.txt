# Arrow is optional, and only this plugin links it. `scripts/parquet-plugin` installs it.
find_package(Parquet QUIET)
if(Parquet_FOUND AND Parquet_VERSION VERSION_GREATER_EQUAL 24)
  trainer_add_plugin(parquet SOURCES json_values.cpp parquet.cpp)
  target_link_libraries(parquet PRIVATE Parquet::parquet_shared)
endif()
