trainer_add_library(text
  SOURCES
    bert_characters.cpp tokenizer.cpp tokenizers.cpp unicode.cpp vocabulary.cpp wordpiece.cpp wordpiece_files.cpp
  PUBLIC trainer_io
  PRIVATE trainer::utf8proc)
