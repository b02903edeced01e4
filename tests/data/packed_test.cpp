#include "trainer/data/packed.h"

#include "tests/support/scratch.h"

namespace trainer::test {

TEST_CASE("packed sequences pad and pick their ends, empty ones too") {
  const Packed packed{torch::tensor({1, 2, 3, 4}),
                      std::make_shared<Layout>(std::vector<int64_t>{3, 0, 1}, torch::kCPU)};
  CHECK(packed.padded().equal(torch::tensor({{1, 2, 3}, {0, 0, 0}, {4, 0, 0}})));
  CHECK(packed.with_padded(packed.padded()).values.equal(packed.values));
  CHECK(packed.layout->mask.equal(packed.padded() > 0));
  CHECK(packed.layout->positions.equal(torch::tensor({0, 1, 2, 0})));
  CHECK(packed.first_tokens().equal(torch::tensor({1, 0, 4})));
  CHECK(packed.last_tokens().equal(torch::tensor({3, 0, 4})));
}

}  // namespace trainer::test
