#pragma once

#include <optional>
#include <set>
#include <string>

#include "trainer/transformers/backbone.h"
#include "trainer/weights/weights_file.h"

namespace trainer {

/// Where a transformer's initial weights come from.
struct WeightsOptions {
  bool load_weights = true;
  std::optional<std::string> override_weights_file = std::nullopt;
  std::optional<std::string> override_weights_strip_prefix = std::nullopt;

  void describe(Fields& field);
};

/// Loads or randomizes modules' parameters, and records which. It does neither if saved weights will replace them.
class InitialWeights {
 public:
  InitialWeights(const WeightsOptions& options, const std::string& model, const Architecture& architecture,
                 const BuildContext& context);

  /// The checkpoint, if one is wanted. The backbone's weights have no prefix there, whatever head they were saved with.
  [[nodiscard]] const std::optional<WeightsFile>& file() const { return file_; }

  /// A tensor that the checkpoint lacks is an error. `path` is the module's name there, or empty.
  void load(const torch::nn::Module& module, const std::string& path = {});
  /// As `transformers` initializes a new model.
  void randomize(const torch::nn::Module& module, const std::string& path = {});
  /// The config has left out the module at `path`, so its weights need no note.
  void expect_unused(const std::string& path);
  /// Reports `unmatched-weights` if the checkpoint has tensors that were not loaded, or some layers were randomized.
  void report_to(const Place& place) const;

 private:
  bool restoring_;
  double deviation_;
  std::optional<WeightsFile> file_;
  std::set<std::string> loaded_;
  std::vector<std::string> random_;
};

/// Opens all shards of a model's checkpoint, or of the one in its subfolder `folder`, without renaming any tensor.
[[nodiscard]] WeightsFile open_checkpoint(PretrainedStore& pretrained, const std::string& model,
                                          const std::string& folder = {});

/// Weights from a normal distribution, ones for layer norms, and zeros for biases and the padding token.
void randomize(const torch::nn::Module& module, double deviation);

}  // namespace trainer
