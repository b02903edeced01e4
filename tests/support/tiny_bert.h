#pragma once

#include "tests/support/scratch.h"
#include "trainer/weights/safetensors.h"

namespace trainer::test {

/// Writes a small BERT with random weights, whose `vocab.txt` spells any lower-case word. `changes` go into its
/// `config.json`. Returns the weights.
NamedTensors write_tiny_bert(const Path& folder, const Json& changes = Json::object());

}  // namespace trainer::test
