trainer_add_library(text
  SOURCES
    bert_characters.cpp byte_pairs.cpp character_map.cpp normalizers.cpp piece_model.cpp pre_tokenizers.cpp
    pretrained_tokenizer.cpp sentencepiece_file.cpp tag_scheme.cpp tokenizer.cpp tokenizer_classes.cpp
    tokenizer_files.cpp tokenizers.cpp transformer_tokenizer.cpp unicode.cpp unigram.cpp vocabulary.cpp
    vocabulary_sources.cpp word_offsets.cpp word_vectors.cpp wordpiece.cpp
  PUBLIC trainer_io
  PRIVATE trainer::utf8proc)
