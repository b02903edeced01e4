#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "trainer/data/dataset.h"
#include "trainer/data/random.h"

namespace trainer {

/// The batches of one pass over a dataset, for the whole job. A step takes the next `step_size` of them, which
/// is ranks × accumulation.
using BatchPlan = std::vector<Rows>;

class TRAINER_API BatchSampler : public Component {
 public:
  static constexpr Kind kKind{"batch sampler"};
  using Factory = FactoryOf<BatchSampler>;

  /// A pure function of its arguments. Schedulers assume that each epoch has as many batches as the first.
  [[nodiscard]] virtual BatchPlan plan(const Dataset& dataset, Random random, size_t step_size) const = 0;
  /// The same for any source. By default, it throws `unsupported` unless the source is a `Dataset`.
  [[nodiscard]] virtual BatchPlan plan_for(const BatchSource& source, Random random, size_t step_size) const;
};

void register_batch_samplers(Registry& registry);

/// Cuts `rows` into batches in their order.
[[nodiscard]] TRAINER_API BatchPlan cut_into_batches(const Rows& rows, int64_t batch_size, bool drop_last);
[[nodiscard]] TRAINER_API Rows all_rows(const BatchSource& source);

/// The `data_loader` block.
struct DataLoader {
  Place place;
  std::string type = "multiprocess";
  std::optional<int64_t> batch_size;
  bool shuffle = false;
  bool drop_last = false;
  std::optional<Spec<BatchSampler>> batch_sampler;

  void describe(Fields& field);
  void check() const;

  /// The config key that sets the batch size.
  [[nodiscard]] Place size_place() const { return (batch_sampler ? place / "batch_sampler" : place) / "batch_size"; }

  [[nodiscard]] BatchPlan plan(const BatchSource& source, Random random, size_t step_size = 1) const;
  /// As `plan`, but with every row, whatever `drop_last` says: a score must cover its file.
  [[nodiscard]] BatchPlan plan_all(const BatchSource& source, Random random) const;
};

}  // namespace trainer
