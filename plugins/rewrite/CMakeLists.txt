trainer_add_plugin(rewrite
  SOURCES cells.cpp convolution.cpp edits.cpp labels.cpp model.cpp pair_features.cpp reader.cpp reader_options.cpp
          rewrite.cpp rouge.cpp text_scores.cpp unet.cpp)
