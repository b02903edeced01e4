#pragma once

#include <map>
#include <string>

#include "trainer/data/data_loader.h"
#include "trainer/data/dataset.h"
#include "trainer/data/packed.h"

namespace trainer {

/// One feature of a batch, as int64 [tokens]. Every value is below `id_count`.
struct Ids : Packed {
  int64_t id_count = 0;
};

/// What one token indexer made, by name.
using TokenFeatures = std::map<std::string, Ids>;
/// A text field, by the key of the indexer.
using TextFeatures = std::map<std::string, TokenFeatures>;

/// Rows of an indexed dataset, as tensors. Asking for a field that is not there is an `input-mismatch`.
class Batch {
 public:
  Batch(const Dataset& dataset, Rows rows, torch::Device device);

  [[nodiscard]] int64_t size() const { return std::ssize(rows_); }
  [[nodiscard]] bool has(const std::string& field) const { return features_.contains(field); }
  /// For a label, `values` is [rows].
  [[nodiscard]] const Ids& at(const std::string& field) const;
  [[nodiscard]] TextFeatures text(const std::string& field) const;

  /// "lines 3, 17-20 of `train.csv`", for messages.
  [[nodiscard]] std::string origin() const;
  /// "32 rows of up to 57 tokens", for messages.
  [[nodiscard]] std::string shape() const;

 private:
  [[noreturn]] void fail_to_find(const std::string& field) const;

  const Dataset* dataset_;
  Rows rows_;
  std::map<std::string, Ids> features_;
};

}  // namespace trainer
