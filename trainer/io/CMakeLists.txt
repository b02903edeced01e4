trainer_add_library(io
  SOURCES
    cache.cpp console.cpp files.cpp hash.cpp http.cpp hub.cpp location.cpp pretrained.cpp tar.cpp text_file.cpp
    unpack.cpp
  PUBLIC trainer_registry
  PRIVATE CURL::libcurl LibArchive::LibArchive ZLIB::ZLIB trainer::utf8proc)
target_compile_definitions(trainer_io PRIVATE ZLIB_CONST)
