trainer_add_library(io
  SOURCES
    cache.cpp console.cpp csv_writer.cpp files.cpp hash.cpp http.cpp hub.cpp hub_settings.cpp json_rows.cpp
    location.cpp parquet.cpp pretrained.cpp revision.cpp tar.cpp text_file.cpp text_stream.cpp unpack.cpp
  PUBLIC trainer_registry
  PRIVATE CURL::libcurl Iconv::Iconv LibArchive::LibArchive ZLIB::ZLIB)
target_compile_definitions(trainer_io PRIVATE ZLIB_CONST)
