# Arrow is optional, and only this plugin links it. `scripts/parquet-plugin` installs it.
find_package(Parquet 25 QUIET)
if(Parquet_FOUND)
  trainer_add_plugin(parquet SOURCES json_values.cpp parquet.cpp)
  target_link_libraries(parquet PRIVATE Parquet::parquet_shared)
endif()
