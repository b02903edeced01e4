trainer_add_library(io
  SOURCES
    cache.cpp console.cpp files.cpp http.cpp hub.cpp pretrained.cpp tar.cpp text_file.cpp
  PUBLIC trainer_registry
  PRIVATE CURL::libcurl LibArchive::LibArchive ZLIB::ZLIB trainer::utf8proc)
