trainer_add_library(readers TORCH
  SOURCES
    choice_readers.cpp conll.cpp csv.cpp pair_readers.cpp records.cpp sentiment_trees.cpp tagging_readers.cpp
    text_classification.cpp
  PUBLIC trainer_data)
