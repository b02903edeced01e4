#pragma once

#include <any>
#include <map>
#include <span>
#include <string>

#include "trainer/data/data_loader.h"
#include "trainer/data/dataset.h"
#include "trainer/data/packed.h"

namespace trainer {

/// One feature of a batch: int64 [tokens], each below `id_count`, or float32 for `Reals`. A sequence is a row, or one
/// of a row's `Parts`.
struct TRAINER_API Ids : Packed {
  int64_t id_count = 0;
  torch::Tensor host = {};                                          ///< `values`, on the CPU.
  std::shared_ptr<const Layout> rows = nullptr;                     ///< With `Parts`: the number of parts in each row.
  std::shared_ptr<const std::vector<std::string>> words = nullptr;  ///< The pretrained vocabulary of the ids, if any.

  /// The ids on the CPU. Reading them needs no host synchronization.
  [[nodiscard]] std::span<const int64_t> on_host() const {
    return {host.const_data_ptr<int64_t>(), static_cast<size_t>(host.numel())};
  }
};

/// The features that one token indexer made, by name.
using TokenFeatures = std::map<std::string, Ids>;
/// A text field, by the key of the indexer.
using TextFeatures = std::map<std::string, TokenFeatures>;

/// Rows of a `BatchSource`, as tensors. Asking for a field that is not there is an `input-mismatch`.
class TRAINER_API Batch {
 public:
  /// `dataset` must be indexed.
  Batch(const Dataset& dataset, Rows rows, torch::Device device);
  /// For another kind of source, which makes the features itself. They are named as in an `Instance`.
  Batch(const BatchSource& source, Rows rows, std::map<std::string, Ids> features);
  /// For a source with opaque batches, such as Python objects. Only a matching model can read `content`.
  Batch(const BatchSource& source, Rows rows, std::any content, torch::Device device);

  [[nodiscard]] const std::any& content() const { return content_; }
  [[nodiscard]] int64_t size() const { return std::ssize(rows_); }
  [[nodiscard]] bool has(const std::string& field) const;
  /// For a label, `values` is [rows].
  [[nodiscard]] const Ids& at(const std::string& field) const;
  [[nodiscard]] TextFeatures text(const std::string& field) const;
  /// Each row's `Verbatim` strings.
  [[nodiscard]] std::vector<std::vector<std::string>> verbatim(const std::string& field) const;

  [[nodiscard]] torch::Device device() const;
  /// One of its rows as a batch of its own, on any device.
  [[nodiscard]] Batch row(int64_t index, torch::Device device) const;

  /// One of its rows as text, for reports. It is empty unless the source is a `Dataset`.
  [[nodiscard]] std::string text_of_row(int64_t index, const Vocabulary& vocabulary) const;
  /// "line 17 of `train.csv`"
  [[nodiscard]] std::string origin_of_row(int64_t index) const {
    return source_->origin({rows_.at(static_cast<size_t>(index))});
  }

  /// "lines 3, 17-20 of `train.csv`", for messages.
  [[nodiscard]] std::string origin() const { return source_->origin(rows_); }
  /// "32 rows of up to 57 tokens", for messages.
  [[nodiscard]] std::string shape() const;

 private:
  [[noreturn]] void fail_to_find(const std::string& field) const;

  const BatchSource* source_;
  const Dataset* dataset_ = nullptr;  ///< `source_` if that is a `Dataset`, and otherwise null.
  Rows rows_;
  std::map<std::string, Ids> features_;
  std::any content_;
  torch::Device content_device_ = torch::kCPU;
};

}  // namespace trainer
