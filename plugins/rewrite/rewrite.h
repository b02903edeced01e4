#pragma once

#include "trainer/plugin.h"

// The reader gives the model these fields:
//   "tokens"   the text: the context, the current turn and `kEnd`, as one sequence or as two
//   "context", "current"   their words, verbatim
//   "target", "grid"       the target's words, verbatim, and each cell's class; both are absent in prediction
namespace trainer::rewrite {

/// The key of the word pieces' indexer, and so of their embedder.
inline constexpr const char* kBertKey = "bert";

void register_reader(Registry& registry);
void register_model(Registry& registry);

}  // namespace trainer::rewrite
