#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "tests/support/configs.h"
#include "tests/support/properties.h"
#include "trainer/data/data_loader.h"

namespace trainer::test {
namespace {

Dataset with_lengths(const std::vector<size_t>& lengths) {
  Dataset dataset("data");
  for (const size_t length : lengths) {
    dataset.add({{{"label", Numbers{{0}}}, {"tokens/t/ids", Numbers{std::vector<int32_t>(length)}}},
                 {{"tokens", static_cast<int32_t>(length)}}},
                1);
  }
  return dataset;
}

Rows sorted_rows(const BatchPlan& plan) {
  Rows rows;
  for (const Rows& batch : plan) rows.insert(rows.end(), batch.begin(), batch.end());
  std::ranges::sort(rows);
  return rows;
}

std::vector<size_t> some_lengths() { return *rc::gen::container<std::vector<size_t>>(between<size_t>(0, 40)); }

/// The least and the greatest length in each batch, in rising order.
std::vector<std::pair<size_t, size_t>> length_ranges(const BatchPlan& plan, const std::vector<size_t>& lengths) {
  std::vector<std::pair<size_t, size_t>> ranges;
  for (const Rows& batch : plan) {
    const auto [shortest, longest] = std::ranges::minmax(batch, {}, [&](size_t row) { return lengths[row]; });
    ranges.emplace_back(lengths[shortest], lengths[longest]);
  }
  std::ranges::sort(ranges);
  return ranges;
}

}  // namespace

TEST_CASE("a shuffled plan has each row once, and depends on its seed alone") {
  const auto loader = options_from<DataLoader>(
      GENERATE("{batch_size: 4, shuffle: true}", "{batch_sampler: {type: 'bucket', batch_size: 4}}"));
  const Dataset dataset = with_lengths(std::vector<size_t>(23, 5));
  CHECK(loader.plan(dataset, {1, 0}).size() == 6);
  CHECK(sorted_rows(loader.plan(dataset, {1, 0})) == all_rows(dataset));
  CHECK(loader.plan(dataset, {1, 0}) == loader.plan(dataset, {1, 0}));
  CHECK(loader.plan(dataset, {1, 0}) != loader.plan(dataset, {1, 1}));
  CHECK(loader.plan(dataset, {1, 0}) != loader.plan(dataset, {0, 1}));
}

TEST_CASE("buckets sort stably by the longest field, or by the one that is named") {
  const Dataset dataset = with_lengths({5, 2, 9, 2, 1});
  const auto plan = [&](const std::string& options) {
    return options_from<DataLoader>("{batch_sampler: {type: 'bucket', batch_size: 2, shuffle: false, " + options + "}}")
        .plan(dataset, {1});
  };
  CHECK(plan("") == BatchPlan{{4, 1}, {3, 0}, {2}});
  CHECK(plan("drop_last: true") == BatchPlan{{4, 1}, {3, 0}});
  CHECK(plan("sorting_keys: ['label']") == BatchPlan{{0, 1}, {2, 3}, {4}});
  CHECK(error_from([&] { plan("sorting_keys: ['token']"); }).help == "did you mean `tokens`?");
}

TEST_CASE("drop_last shortens training, but never an evaluation") {
  const auto loader = options_from<DataLoader>("{batch_size: 2, drop_last: true}");
  const Dataset dataset = with_lengths({1, 1, 1});
  CHECK(loader.plan(dataset, {1}) == BatchPlan{{0, 1}});
  CHECK(loader.plan_all(dataset, {1}) == BatchPlan{{0, 1}, {2}});
}

TEST_CASE("any plan has each row once, and is a pure function of the seed") {
  const std::string block = GENERATE("{batch_size: 5}", "{batch_size: 3, shuffle: true, drop_last: true}",
                                     "{batch_sampler: {type: 'bucket', batch_size: 4}}",
                                     "{batch_sampler: {type: 'bucket', batch_size: 4, drop_last: true}}",
                                     "{batch_sampler: {type: 'max_tokens_sampler', max_tokens: 30}}");
  CAPTURE(block);
  const auto loader = options_from<DataLoader>(block);
  const auto twin = options_from<DataLoader>(block);
  check_property([&](int64_t seed) {
    const Dataset dataset = with_lengths(some_lengths());
    const BatchPlan all = loader.plan_all(dataset, {seed});
    RC_ASSERT(sorted_rows(all) == all_rows(dataset));
    RC_ASSERT(std::ranges::none_of(all, &Rows::empty));
    const BatchPlan plan = twin.plan(dataset, {seed});
    const bool drops = block.find("drop_last") != std::string::npos;
    RC_ASSERT(plan == (drops && plan.size() + 1 == all.size() ? BatchPlan(all.begin(), all.end() - 1) : all));
  });
}

TEST_CASE("buckets are full, and overlap in length by no more than the noise") {
  const double noise = GENERATE(0.0, 0.2);
  const auto loader = options_from<DataLoader>(
      fmt::format("{{batch_sampler: {{type: 'bucket', batch_size: 4, padding_noise: {}}}}}", noise));
  check_property([&](int64_t seed) {
    const std::vector<size_t> lengths = some_lengths();
    const BatchPlan plan = loader.plan(with_lengths(lengths), {seed});
    RC_ASSERT(plan.size() == (lengths.size() + 3) / 4);
    RC_ASSERT(std::ranges::count(plan, size_t{4}, &Rows::size) == std::ssize(lengths) / 4);
    const auto precedes = [&](const auto& a, const auto& b) {
      return static_cast<double>(a.second) * (1 - noise) <= static_cast<double>(b.first) * (1 + noise);
    };
    const auto ranges = length_ranges(plan, lengths);
    for (size_t i = 0; i < ranges.size(); ++i) {
      for (size_t j = 0; j < i; ++j) RC_ASSERT(precedes(ranges[i], ranges[j]) || precedes(ranges[j], ranges[i]));
    }
  });
}

TEST_CASE("a step's batches are neighbours in length, unless even_steps is off") {
  const std::string sampler = GENERATE("type: 'bucket', batch_size: 1", "type: 'max_tokens_sampler', max_tokens: 1");
  const auto even = options_from<DataLoader>("{batch_sampler: {padding_noise: 0, " + sampler + "}}");
  const auto free = options_from<DataLoader>("{batch_sampler: {padding_noise: 0, even_steps: false, " + sampler + "}}");
  check_property([&](int64_t seed) {
    std::vector<size_t> lengths(*between<size_t>(0, 30));
    std::iota(lengths.begin(), lengths.end(), 1);
    const size_t step_size = *between<size_t>(1, 6);
    const Dataset dataset = with_lengths(lengths);
    const BatchPlan plan = even.plan(dataset, {seed}, step_size);
    RC_ASSERT(sorted_rows(plan) == all_rows(dataset));
    for (size_t i = 0; i < plan.size(); ++i) {
      RC_ASSERT(plan[i].at(0) == plan[i - (i % step_size)].at(0) + (i % step_size));
    }
    RC_ASSERT(free.plan(dataset, {seed}, step_size) == even.plan(dataset, {seed}, 1));
  });
}

TEST_CASE("max_tokens_sampler exceeds its limit only in a batch of one row") {
  const auto loader =
      options_from<DataLoader>("{batch_sampler: {type: 'max_tokens_sampler', max_tokens: 30, padding_noise: 0.5}}");
  check_property([&](int64_t seed) {
    const std::vector<size_t> lengths = some_lengths();
    for (const Rows& batch : loader.plan(with_lengths(lengths), {seed})) {
      for (const size_t row : batch) RC_ASSERT(batch.size() == size_t{1} || batch.size() * lengths[row] <= size_t{30});
    }
  });
}

TEST_CASE("max_tokens_sampler fills its batches, and shuffles them") {
  const auto loader =
      options_from<DataLoader>("{batch_sampler: {type: 'max_tokens_sampler', max_tokens: 10, padding_noise: 0}}");
  const Dataset dataset = with_lengths({5, 2, 11, 2, 3, 5, 4, 9});
  BatchPlan plan = loader.plan(dataset, {1});
  CHECK(plan != loader.plan(dataset, {2}));
  std::ranges::sort(plan);
  CHECK(plan == BatchPlan{{1, 3, 4}, {2}, {5}, {6, 0}, {7}});
}

}  // namespace trainer::test
