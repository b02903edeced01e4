#pragma once

#include "tests/support/process.h"
#include "trainer/weights/safetensors.h"

namespace trainer::test {

inline constexpr const char* kPoolerWeight =
    "_text_field_embedder.token_embedder_tokens.transformer_model.pooler.dense.weight";
inline constexpr const char* kPoolerBias =
    "_text_field_embedder.token_embedder_tokens.transformer_model.pooler.dense.bias";

/// A finished `trainer train`.
struct Run : Outcome {
  Path folder;

  [[nodiscard]] Json metrics() const { return json_in(folder / "metrics.json"); }
  [[nodiscard]] std::vector<Diagnostic> diagnostics() const;
  [[nodiscard]] NamedTensors weights() const;
  [[nodiscard]] std::string archive() const { return folder / "model.tar.gz"; }
};

/// A folder to run the real program in. It has the configs of `tests/fixtures`, their data, and a tiny BERT.
class Workspace : public Scratch {
 public:
  Workspace();

  /// The command line for `arguments`. The program knows the components of `tests/fixtures` too.
  [[nodiscard]] static Strings command(const Strings& arguments);
  [[nodiscard]] Outcome run(const Strings& arguments) const { return Process(command(arguments), path()).wait(); }

  /// Trains `config`.jsonnet into a new folder, and requires the exit `status`. `overrides` is a Jsonnet object
  /// without its braces.
  Run train(const std::string& config, const std::string& overrides = "", int status = 0, const Strings& flags = {});

  /// The same with `--recover`, in the run's `folder`.
  [[nodiscard]] Run recover(const std::string& config, const Path& folder, const std::string& overrides,
                            int status = 0) const;

  /// Puts the word "rare" into a line of the training data. In `odd.jsonnet`, line 1 is in the first probe batch.
  /// The probe misses line 11, which is in batch 5: on two ranks, rank 1's in step 3.
  void add_rare_word(size_t line) const;

 private:
  int runs_ = 0;
};

/// The overrides for that many CPU ranks.
[[nodiscard]] std::string on_ranks(int count);

/// The largest absolute difference between tensors of the same name. Both must have the same names.
[[nodiscard]] double largest_difference(const NamedTensors& a, const NamedTensors& b);
/// Checks that two runs have the same weights, losses and accuracies, up to rounding.
void check_same_result(const Run& a, const Run& b);
/// Checks that the weights and all metrics but time and memory are the same, bit for bit.
void check_identical_result(const Run& a, const Run& b);
/// The model's and the optimizer's tensors after the last epoch.
[[nodiscard]] NamedTensors last_checkpoint(const Run& run);

}  // namespace trainer::test
