#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "trainer/diagnosis/provenance.h"
#include "trainer/diagnosis/usage_policy.h"

// Finds the parameters and buffers that a forward pass writes to.
namespace trainer {

struct StateWrite {
  bool is_parameter = false;
  bool is_trained = false;
  bool is_floating = false;
  bool from_data = false;  ///< The new values depend on the batch.
  bool resizes = false;
  /// It happens again for the same batch. An initialization and a cache do not.
  bool recurs = false;
  bool applies_gradient = false;  ///< The model has run a backward pass for this parameter, and steps it itself.
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StateWrite, is_parameter, is_trained, is_floating, from_data, resizes, recurs,
                                   applies_gradient)

using StateWrites = std::map<std::string, StateWrite>;

/// Watches one forward pass.
class WriteWatch {
 public:
  /// Just before the pass. Parameters are large, so only the values of those in `earlier` are compared.
  WriteWatch(const ModelView& model, const StateWrites& earlier);

  void observe(const Operation& operation);
  /// A compared parameter that the pass has changed and restored, as in adversarial training, goes into `put_back`.
  [[nodiscard]] StateWrites finish(Provenance& provenance, std::set<std::string>& put_back);
  [[nodiscard]] std::set<std::string> read_buffers();

 private:
  struct Before {
    torch::Tensor tensor;
    torch::Tensor alias;  ///< It keeps the memory and the shape, whatever `set_data` does.
    std::optional<int64_t> checksum;
    bool is_parameter;
  };

  const ModelView& model_;
  std::map<std::string, Before> before_;
  ByStorage<int> writes_;
  ByStorage<bool> is_read_;
  ByStorage<const Before*> original_;  ///< The tensor of which a storage is a copy, in any dtype or device.
  std::set<const Before*> stepped_;
};

/// `stateful-forward` for the writes that recur, with the remedies that apply.
[[nodiscard]] std::vector<Diagnostic> diagnose_writes(const StateWrites& writes, const ModelView& model,
                                                      BufferPolicy buffers, const OptionNames& names);

}  // namespace trainer
