#include <fmt/format.h>

#include <algorithm>

#include "trainer/base/wording.h"
#include "trainer/data/data_loader.h"

namespace trainer {
namespace {

struct LengthOrder {
  std::vector<std::string> sorting_keys;
  double padding_noise = 0.1;
  bool even_steps = true;

  void describe(Fields& field) {
    field("sorting_keys", sorting_keys, "The fields by whose lengths rows are sorted. By default, the longest field.");
    field("padding_noise", padding_noise, "Adds noise of up to this fraction to each length, so that batches vary.")
        .at_least(0);
    field("even_steps", even_steps, "Gives a step batches of similar length, so that no rank waits for a longer one.");
  }

  /// Each row's length, for each sorting key.
  [[nodiscard]] std::vector<std::vector<int32_t>> lengths(const BatchSource& source, const Place& place) const {
    if (source.size() == 0) return {};
    if (sorting_keys.empty()) return {source.lengths(source.longest_field())};
    std::vector<std::vector<int32_t>> columns;
    for (const std::string& key : sorting_keys) {
      if (std::ranges::count(source.fields(), key) == 0) {
        throw Error((place / "sorting_keys" / columns.size())
                        .diagnose(Code::input_mismatch, fmt::format("the reader gives no field `{}`", key))
                        .with_help(suggest(key, source.fields(), "fields")));
      }
      columns.push_back(source.lengths(key));
    }
    return columns;
  }

  [[nodiscard]] Rows sort(Rows rows, const std::vector<std::vector<int32_t>>& columns, Random& random) const {
    std::vector<double> keys(rows.size() * columns.size());
    for (size_t column = 0; column < columns.size(); ++column) {
      for (const size_t row : rows) {
        keys[(row * columns.size()) + column] =
            columns[column][row] * (1 + (padding_noise * ((2 * random.uniform()) - 1)));
      }
    }
    const auto key_of = [&](size_t row) { return std::span(keys).subspan(row * columns.size(), columns.size()); };
    std::ranges::stable_sort(rows, std::ranges::lexicographical_compare, key_of);
    return rows;
  }

  /// Shuffles batches that are sorted by length. With `even_steps`, each step gets consecutive ones.
  [[nodiscard]] BatchPlan shuffle(BatchPlan sorted, size_t step_size, Random& random) const {
    const size_t run = even_steps ? step_size : 1;
    std::vector<size_t> starts;
    for (size_t start = 0; start < sorted.size(); start += run) starts.push_back(start);
    random.shuffle(starts);
    BatchPlan plan(sorted.size());
    auto next = sorted.begin();
    for (const size_t start : starts) {
      for (size_t i = start; i < std::min(start + run, plan.size()); ++i) plan[i] = std::move(*next++);
    }
    return plan;
  }
};

/// A sampler that works with any `BatchSource`, not just a `Dataset`.
class SourceSampler : public BatchSampler {
 public:
  [[nodiscard]] BatchPlan plan(const Dataset& dataset, Random random, size_t step_size) const final {
    return plan_for(dataset, random, step_size);
  }
};

class BucketSampler final : public SourceSampler {
 public:
  struct Options {
    Place place;
    int64_t batch_size = 0;
    LengthOrder order;
    bool drop_last = false;
    bool shuffle = true;

    void describe(Fields& field) {
      field("batch_size", batch_size, "Rows in a batch, on each rank.").required().at_least(1);
      order.describe(field);
      field("drop_last", drop_last, "Drops the last batch in training if it is incomplete.");
      field("shuffle", shuffle, "Shuffles the batches. If false, `padding_noise` is off too.");
    }

    void check() const {
      const Place noise = place / "padding_noise";
      if (shuffle || order.padding_noise == 0 || !noise.given()) return;
      noise.report(noise.diagnose(Code::conflicting_options, "`padding_noise` has no effect without `shuffle`",
                                  Severity::warning));
    }
  };

  explicit BucketSampler(Options options) : options_(std::move(options)) {
    if (!options_.shuffle) options_.order.padding_noise = 0;
  }

  [[nodiscard]] BatchPlan plan_for(const BatchSource& source, Random random, size_t step_size) const override {
    const Rows rows = options_.order.sort(all_rows(source), options_.order.lengths(source, place()), random);
    BatchPlan plan = cut_into_batches(rows, options_.batch_size, options_.drop_last);
    if (!options_.shuffle) return plan;
    return options_.order.shuffle(std::move(plan), step_size, random);
  }

 private:
  Options options_;
};

class MaxTokensSampler final : public SourceSampler {
 public:
  struct Options {
    int64_t max_tokens = 0;
    LengthOrder order;

    void describe(Fields& field) {
      field("max_tokens", max_tokens,
            "The limit on a batch's rows times its longest length. A longer row gets a batch of its own.")
          .required()
          .at_least(1);
      order.describe(field);
    }
  };

  explicit MaxTokensSampler(Options options) : options_(std::move(options)) {}

  [[nodiscard]] BatchPlan plan_for(const BatchSource& source, Random random, size_t step_size) const override {
    const auto columns = options_.order.lengths(source, place());
    BatchPlan plan;
    int64_t longest = 0;
    for (const size_t row : options_.order.sort(all_rows(source), columns, random)) {
      int64_t length = 0;
      for (const auto& column : columns) length = std::max<int64_t>(length, column[row]);
      longest = std::max(longest, length);
      if (plan.empty() || longest * (std::ssize(plan.back()) + 1) > options_.max_tokens) {
        plan.emplace_back();
        longest = length;
      }
      plan.back().push_back(row);
    }
    return options_.order.shuffle(std::move(plan), step_size, random);
  }

 private:
  Options options_;
};

}  // namespace

void register_batch_samplers(Registry& registry) {
  registry.add<BatchSampler, BucketSampler>("bucket", "Puts rows of similar length together.");
  registry.add<BatchSampler, MaxTokensSampler>("max_tokens_sampler",
                                               "Like `bucket`, but limits a batch's tokens instead of its rows.");
}

}  // namespace trainer
