#pragma once

#include <map>
#include <string>

#include "registry/fields.h"

namespace trainer {

/// Declares the option `revision` for the pretrained model named in this block or in the nearest enclosing one. It
/// applies wherever the config uses that model, so that the tokenizer and the weights come from the same commit.
void describe_revision(Fields& field);

/// The revisions in a config that has been read, by `model_name`.
[[nodiscard]] std::map<std::string, std::string> revisions_of(const Config& config);

}  // namespace trainer
