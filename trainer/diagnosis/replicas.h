#pragma once

#include "trainer/data/dataset.h"
#include "trainer/distributed/group.h"
#include "trainer/nn/parameters.h"

// Checks that the ranks are copies of one another.
namespace trainer {

/// What a rank starts from: a short description of each thing, by its name in a message.
class Inventory {
 public:
  void add_config(const Json& config);
  void add_vocabulary(const Vocabulary& vocabulary);
  void add_dataset(const std::string& name, const Dataset& dataset);
  void add_model(const torch::nn::Module& model);

  [[nodiscard]] const Json& entries() const { return entries_; }

 private:
  Json entries_ = Json::object();
};

/// `ranks-disagree`, with the first few differences, unless all of the ranks' `Inventory::entries` are equal.
[[nodiscard]] std::optional<Diagnostic> find_disagreement(const std::vector<Json>& inventories);

/// Throws `replicas-differ` on all ranks unless each parameter has the same checksum on all of them.
void check_replicas(const Parameters& parameters, int64_t step, Group& group);

}  // namespace trainer
