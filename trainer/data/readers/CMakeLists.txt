trainer_add_library(readers TORCH
  SOURCES
    choice_readers.cpp conll.cpp conll_checks.cpp conll_readers.cpp csv.cpp entity_reader.cpp entity_spans.cpp
    pair_readers.cpp records.cpp sentiment_trees.cpp table.cpp table_layout.cpp tagging_readers.cpp target_values.cpp
    text_classification.cpp
  PUBLIC trainer_data)
