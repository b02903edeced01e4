#include <algorithm>

#include "tests/support/configs.h"
#include "trainer/data/data_loader.h"

namespace trainer::test {
namespace {

Dataset with_lengths(const std::vector<size_t>& lengths) {
  Dataset dataset("data");
  for (const size_t length : lengths) {
    dataset.add({{{"label", Numbers{{0}}}, {"tokens/t/ids", Numbers{std::vector<int32_t>(length)}}}}, 1);
  }
  return dataset;
}

Rows sorted_rows(const BatchPlan& plan) {
  Rows rows;
  for (const Rows& batch : plan) rows.insert(rows.end(), batch.begin(), batch.end());
  std::ranges::sort(rows);
  return rows;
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

}  // namespace trainer::test
