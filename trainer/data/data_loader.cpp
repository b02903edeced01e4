#include "trainer/data/data_loader.h"

#include <fmt/format.h>

#include <numeric>

namespace trainer {

BatchPlan cut_into_batches(const Rows& rows, int64_t batch_size, bool drop_last) {
  BatchPlan plan;
  for (const size_t row : rows) {
    if (plan.empty() || std::ssize(plan.back()) == batch_size) plan.emplace_back();
    plan.back().push_back(row);
  }
  if (drop_last && !plan.empty() && std::ssize(plan.back()) < batch_size) plan.pop_back();
  return plan;
}

Rows all_rows(const BatchSource& source) {
  Rows rows(source.size());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

BatchPlan BatchSampler::plan_for(const BatchSource& source, Random random, size_t step_size) const {
  if (const auto* dataset = dynamic_cast<const Dataset*>(&source)) return plan(*dataset, random, step_size);
  throw Error(place().diagnose(Code::unsupported, "this batch sampler supports only the data of C++ dataset readers"));
}

void DataLoader::describe(Fields& field) {
  field("type", type, "AllenNLP's names for this loader.")
      .one_of({"multiprocess", "simple"})
      .unsupported({"multitask"});
  field("batch_size", batch_size, "Rows in a batch, on each rank.").at_least(1);
  field("shuffle", shuffle, "Takes the rows in a new order each epoch.");
  field("drop_last", drop_last, "Drops the last batch in training if it is incomplete.");
  field("batch_sampler", batch_sampler, "Makes the batches, in place of `batch_size`, `shuffle` and `drop_last`.");
  field.ignored("cuda_device", "batches go to their rank's device",
                "use `trainer.cuda_device` or `distributed.cuda_devices`");
  for (const char* key : {"num_workers", "start_method", "max_instances_in_memory", "quiet"}) {
    field.ignored(key, "data is read once, before training");
  }
  field.unsupported("batches_per_epoch");
  field.unsupported("collate_fn", "allennlp");
}

void DataLoader::check() const {
  if (!(place / "batch_sampler").given() && !(place / "batch_size").given()) {
    place.report(
        (place / "batch_size")
            .diagnose(Code::missing_key, fmt::format("`{}` needs `batch_size` or `batch_sampler`", place.path())));
  }
  for (const auto& [key, set] :
       {std::pair("batch_size", batch_size.has_value()), {"shuffle", shuffle}, {"drop_last", drop_last}}) {
    if (!batch_sampler || !set) continue;
    place.report((place / key)
                     .diagnose(Code::conflicting_options, fmt::format("`{}` cannot be used with `batch_sampler`", key))
                     .with_help("move it into `batch_sampler`"));
  }
}

BatchPlan DataLoader::plan(const BatchSource& source, Random random, size_t step_size) const {
  if (batch_sampler) return batch_sampler->build()->plan_for(source, random, step_size);
  Rows rows = all_rows(source);
  if (shuffle) random.shuffle(rows);
  return cut_into_batches(rows, batch_size.value_or(1), drop_last);
}

BatchPlan DataLoader::plan_all(const BatchSource& source, Random random) const {
  BatchPlan batches = plan(source, random);
  std::vector<bool> planned(source.size());
  for (const Rows& batch : batches) {
    for (const size_t row : batch) planned[row] = true;
  }
  Rows dropped = all_rows(source);
  std::erase_if(dropped, [&](size_t row) { return planned[row]; });
  if (!dropped.empty()) batches.push_back(std::move(dropped));
  return batches;
}

}  // namespace trainer
