#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "trainer/base/reporter.h"

namespace trainer {

/// Calls `visit(word, numbers, line)` for each line of a text file in the format of GloVe, word2vec or fastText.
/// `numbers` is the rest of the line. The file is not held in memory, and a header line with the counts is skipped.
void for_each_word_vector(const std::string& location, Reporter& reporter,
                          const std::function<void(std::string_view, std::string_view, int)>& visit);

}  // namespace trainer
