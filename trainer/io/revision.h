#pragma once

#include <map>
#include <string>

#include "registry/fields.h"

namespace trainer {

/// Declares the option `revision` for the pretrained model that this block, or the nearest one around it, names. It
/// holds wherever the config uses that model, so that the tokenizer and the weights are of one commit.
void describe_revision(Fields& field);

/// Those of a config that has been read, by `model_name`.
[[nodiscard]] std::map<std::string, std::string> revisions_of(const Config& config);

}  // namespace trainer
