#pragma once

#include <string>

#include "trainer/diagnosis/model_view.h"

namespace trainer {

/// What happens to pretrained parameters that the model does not use.
enum class PretrainedPolicy { freeze, prune, keep, error };

/// How the caller's users spell these options, for the help in messages.
struct OptionNames {
  std::string no_grad = "no_grad";
  std::string allow = "allow";
  std::string pretrained = "pretrained";
  std::string find_unused_parameters = "find_unused_parameters";
};

/// How parameters without a gradient are treated.
struct UsagePolicy {
  /// Those that must not learn.
  NamePredicate no_grad = [](const std::string&) { return false; };
  /// Those that may go without a gradient.
  NamePredicate allow = [](const std::string&) { return false; };
  PretrainedPolicy pretrained = PretrainedPolicy::freeze;
  /// If false, a batch that leaves any other trained parameter without a gradient is an error.
  bool find_unused_parameters = true;
  OptionNames names = {};
};

}  // namespace trainer
