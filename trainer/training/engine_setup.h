#pragma once

#include <set>

#include "trainer/engine/engine_options.h"
#include "trainer/experiment/run_inputs.h"

// Translates a config and its model into the engine's terms.
namespace trainer {

/// A view of `module` whose messages point at the config. `parameters` are its own.
[[nodiscard]] ModelView view_of(torch::nn::Module& module, const Parameters& parameters);
/// Like `view_of`, for a model, whose metrics do not count the engine's extra passes.
[[nodiscard]] ModelView view_of_model(Model& model, const Parameters& parameters);

/// Selects the names that any of the regexes matches.
[[nodiscard]] NamePredicate matching(std::vector<Regex> regexes);

[[nodiscard]] BufferPolicy buffer_policy(bool broadcast_buffers, bool average_buffers);

/// The config, the vocabulary and the data, which must be equal on all ranks.
[[nodiscard]] Inventory inventory_of(const RunInputs& inputs);

/// `fixed` names the parameters that must not learn. `amp_type` is the autocast dtype, if any.
[[nodiscard]] EngineOptions engine_options(const RunInputs& inputs, std::set<std::string> fixed,
                                           std::optional<torch::Dtype> amp_type, const Group& group);

}  // namespace trainer
