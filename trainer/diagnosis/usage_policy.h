#pragma once

#include <string>

#include "trainer/diagnosis/model_view.h"

namespace trainer {

/// What happens to pretrained parameters that the model does not use.
enum class PretrainedPolicy { freeze, prune, keep, error };

/// What happens to the ranks' buffers after a step: all take rank 0's, or their mean, or each keeps its own.
enum class BufferPolicy { broadcast, average, local };

/// How the caller's users spell these options, for the help in messages.
struct OptionNames {
  std::string no_grad = "no_grad";
  /// Where there is no such option: completes "if that is intended, ...".
  std::string freeze_by_hand = {};
  std::string allow = "allow";
  std::string pretrained = "pretrained";
  std::string find_unused_parameters = "find_unused_parameters";
  std::string average_buffers = "`average_buffers`";
  std::string after_update = "your loop, after the optimizer's step";
  /// The help where no batch has a loss.
  std::string no_loss = "return a loss for each batch that has labels";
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
  /// Whether the model is all that is trained, and will be built again to load it. In the user's own loop it need not
  /// be.
  bool self_contained = false;
  /// Whether a verdict is only reported, not applied. Its messages then mention neither freezing nor stopping.
  bool is_advisory = false;
  OptionNames names = {};
};

}  // namespace trainer
