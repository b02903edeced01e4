#pragma once

#include <c10/core/Device.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "trainer/base/api.h"

namespace trainer {

class Batch;

/// The rows of one batch.
using Rows = std::vector<size_t>;

/// The data as training and evaluation see it: numbered rows, from which batches are made on demand.
class TRAINER_API BatchSource {
 public:
  virtual ~BatchSource() = default;

  [[nodiscard]] virtual size_t size() const = 0;
  /// A pure function of `rows`, so that the result does not depend on the rank that asks.
  [[nodiscard]] virtual Batch batch(Rows rows, c10::Device device) const = 0;

  /// The fields by whose lengths batch samplers can sort. There is at least one.
  [[nodiscard]] virtual std::vector<std::string> fields() const = 0;
  /// Each row's number of tokens or values in a field.
  [[nodiscard]] virtual std::vector<int32_t> lengths(const std::string& field) const = 0;
  /// The field by which batch samplers sort unless the config names one.
  [[nodiscard]] virtual std::string longest_field() const { return fields().at(0); }

  /// "rows 3, 17-20", counted from 1, for messages.
  [[nodiscard]] virtual std::string origin(const Rows& rows) const;
  /// A hash of each part of the content, by name. They show that ranks, or a run and its checkpoint, have the same
  /// data.
  [[nodiscard]] virtual std::map<std::string, uint64_t> checksums() const { return {}; }

 protected:
  /// "3, 17-20"
  [[nodiscard]] static std::string ranges_text(std::vector<int64_t> numbers);
};

}  // namespace trainer
