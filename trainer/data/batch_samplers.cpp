#include <algorithm>
#include <format>

#include "registry/wording.h"
#include "trainer/data/data_loader.h"

namespace trainer {
namespace {

class BucketSampler final : public BatchSampler {
 public:
  struct Options {
    Place place;
    int64_t batch_size = 0;
    std::vector<std::string> sorting_keys;
    double padding_noise = 0.1;
    bool drop_last = false;
    bool shuffle = true;

    void describe(Fields& field) {
      field("batch_size", batch_size, "Rows in a batch, on each rank.").required().at_least(1);
      field("sorting_keys", sorting_keys, "The fields whose lengths count. By default, the longest.");
      field("padding_noise", padding_noise, "Blurs each length by up to this share, so that batches vary.").at_least(0);
      field("drop_last", drop_last, "Leaves a last, smaller batch out of training.");
      field("shuffle", shuffle, "Without it, lengths are not blurred and batches stay in order.");
    }

    void check() const {
      const Place noise = place / "padding_noise";
      if (shuffle || padding_noise == 0 || !noise.given()) return;
      noise.report(noise.diagnose(Code::conflicting_options, "`padding_noise` has no effect without `shuffle`",
                                  Severity::warning));
    }
  };

  explicit BucketSampler(Options options) : options_(std::move(options)) {}

  [[nodiscard]] BatchPlan plan(const Dataset& dataset, Random random) const override {
    const double noise = options_.shuffle ? options_.padding_noise : 0;
    std::vector<std::vector<double>> lengths(dataset.size());
    for (const Dataset::Column* column : sorting_columns(dataset)) {
      for (size_t row = 0; row < dataset.size(); ++row) {
        lengths[row].push_back(static_cast<double>(column->row(row).size()) *
                               (1 + (noise * ((2 * random.uniform()) - 1))));
      }
    }
    Rows rows = all_rows(dataset);
    std::ranges::stable_sort(rows, {}, [&](size_t row) -> const std::vector<double>& { return lengths[row]; });
    BatchPlan plan = cut_into_batches(rows, options_.batch_size, options_.drop_last);
    if (options_.shuffle) random.shuffle(plan);
    return plan;
  }

 private:
  [[nodiscard]] std::vector<const Dataset::Column*> sorting_columns(const Dataset& dataset) const {
    std::map<std::string, const Dataset::Column*> fields;
    std::vector<std::string> names;
    const Dataset::Column* longest = nullptr;
    for (const auto& [key, column] : dataset.columns()) {
      const std::string field = key.substr(0, key.find('/'));
      if (fields.try_emplace(field, &column).second) names.push_back(field);
      if (longest == nullptr || column.values.size() > longest->values.size()) longest = &column;
    }
    if (longest == nullptr) return {};
    if (options_.sorting_keys.empty()) return {longest};

    std::vector<const Dataset::Column*> columns;
    for (const std::string& key : options_.sorting_keys) {
      if (!fields.contains(key)) {
        throw Error((place() / "sorting_keys" / columns.size())
                        .diagnose(Code::input_mismatch, std::format("the reader gives no field `{}`", key))
                        .with_help(suggest(key, names, "fields")));
      }
      columns.push_back(fields.at(key));
    }
    return columns;
  }

  Options options_;
};

}  // namespace

void register_batch_samplers(Registry& registry) {
  registry.add<BatchSampler, BucketSampler>("bucket", "Puts rows of similar length together.");
}

}  // namespace trainer
