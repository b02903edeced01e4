// The CRF against a brute-force enumeration of all paths.

#include "trainer/nn/crf.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/properties.h"
#include "tests/text/tag_patterns.h"

namespace trainer::test {
namespace {

using TagIds = std::vector<int64_t>;
using ScoreTable = std::vector<std::vector<double>>;

ScoreTable score_table(const torch::Tensor& values) {
  const torch::Tensor wide = values.detach().to(torch::kFloat64).contiguous();
  const auto* first = wide.const_data_ptr<double>();
  ScoreTable rows;
  for (int64_t row = 0; row < wide.size(0); ++row) {
    rows.emplace_back(first + (row * wide.size(1)), first + ((row + 1) * wide.size(1)));
  }
  return rows;
}

bool nearly_equal(double a, double b) { return std::abs(a - b) <= 1e-5 * std::max(1.0, std::abs(b)); }

/// Scores each path of one sequence by the definition.
struct BruteForce {
  ScoreTable emissions;
  ScoreTable steps;
  ScoreTable ends;  ///< The first and the last tag's scores, if there are any.
  std::vector<double> emission_weights;
  std::vector<double> step_weights;

  BruteForce(const Crf& crf, const Crf::Settings& settings, const torch::Tensor& logits)
      : emissions(score_table(logits)),
        steps(score_table(crf.named_parameters()["transitions"])),
        emission_weights(steps.size(), 1),
        step_weights(steps.size(), 1) {
    const auto parameters = crf.named_parameters();
    if (settings.with_boundaries) {
      ends = score_table(torch::stack({parameters["start_transitions"], parameters["end_transitions"]}));
    }
    if (settings.weights.empty()) return;
    emission_weights = settings.weights;
    if (settings.weighting == Crf::Weighting::emission_transition) step_weights = settings.weights;
  }

  [[nodiscard]] double score(const TagIds& path) const {
    if (path.empty()) return 0;
    const std::vector<size_t> tags(path.begin(), path.end());
    double sum = ends.empty() ? 0 : ends[0][tags.front()] + ends[1][tags.back()];
    for (size_t i = 0; i < tags.size(); ++i) {
      sum += emissions[i][tags[i]] * emission_weights[tags[i]];
      if (i > 0) sum += steps[tags[i - 1]][tags[i]] * step_weights[tags[i - 1]];
    }
    return sum;
  }

  [[nodiscard]] std::vector<TagIds> paths() const {
    std::vector<TagIds> all = {{}};
    for (size_t token = 0; token < emissions.size(); ++token) {
      for (const TagIds& prefix : std::exchange(all, {})) {
        for (int64_t tag = 0; tag < std::ssize(steps); ++tag) all.emplace_back(prefix).push_back(tag);
      }
    }
    return all;
  }

  [[nodiscard]] double log_partition() const {
    double sum = 0;
    for (const TagIds& path : paths()) sum += std::exp(score(path));
    return std::log(sum);
  }

  /// The marginal probability of each tag at each token.
  [[nodiscard]] ScoreTable marginals() const {
    ScoreTable probabilities(emissions.size(), std::vector<double>(steps.size()));
    const double total = log_partition();
    for (const TagIds& path : paths()) {
      for (size_t i = 0; i < path.size(); ++i) {
        probabilities[i][static_cast<size_t>(path[i])] += std::exp(score(path) - total);
      }
    }
    return probabilities;
  }
};

/// A CRF, and a batch of one to three sequences, with values that the property's generator picks.
struct CrfCase {
  Crf::Settings settings;
  Crf crf;
  Packed logits;
  TagIds gold;

  CrfCase(Crf::Settings chosen, int64_t shortest) : settings(std::move(chosen)), crf(settings) {
    torch::manual_seed(*between<uint64_t>(0, 1000000));
    for (torch::Tensor& parameter : crf.parameters()) {
      if (parameter.requires_grad()) parameter.detach().normal_();
    }
    const auto lengths = *rc::gen::container<TagIds>(*between<size_t>(1, 3), between<int64_t>(shortest, 4));
    const int64_t tokens = std::reduce(lengths.begin(), lengths.end());
    logits = {(torch::randn({tokens, std::ssize(settings.tags)}) * 2).requires_grad_(),
              std::make_shared<Layout>(lengths, torch::kCPU)};
    gold = *rc::gen::container<TagIds>(static_cast<size_t>(tokens), between<int64_t>(0, std::ssize(settings.tags) - 1));
  }

  [[nodiscard]] torch::Tensor loss() const { return crf.loss(logits, index_tensor(gold, torch::kCPU)); }

  /// Calls `visit(its brute force, its first token, its gold path)` for each sequence.
  template <class Visitor>
  void for_each_sequence(const Visitor& visit) const {
    logits.layout->for_each([&](int64_t first, int64_t length) {
      visit(BruteForce(crf, settings, logits.values.narrow(0, first, length)), first,
            TagIds(gold.begin() + first, gold.begin() + first + length));
    });
  }

  /// Checks that decoding gives the `count` best of the paths that `is_allowed`, each once and with its score.
  void check_decoding(size_t count, const std::function<bool(const TagIds&)>& is_allowed) const {
    const auto decoded = crf.decode(logits, count);
    auto found = decoded.begin();
    for_each_sequence([&](const BruteForce& brute, int64_t, const TagIds&) {
      std::vector<double> scores;
      for (const TagIds& path : brute.paths()) {
        if (is_allowed(path)) scores.push_back(brute.score(path));
      }
      std::ranges::sort(scores, std::greater());
      const std::vector<ScoredPath>& paths = *found++;
      RC_ASSERT(paths.size() == std::min(count, brute.paths().size()));
      for (size_t i = 0; i < std::min(count, scores.size()); ++i) {
        RC_ASSERT(is_allowed(paths[i].tags) && std::ranges::count(paths, paths[i].tags, &ScoredPath::tags) == 1);
        RC_ASSERT(nearly_equal(brute.score(paths[i].tags), scores[i]) && nearly_equal(paths[i].score, scores[i]));
      }
    });
  }
};

Crf::Settings some_crf_settings() {
  return {.tags = Strings(*between<size_t>(1, 4), "tag"), .with_boundaries = *rc::gen::arbitrary<bool>()};
}

}  // namespace

TEST_CASE("the CRF's loss is the gold path's negative log-likelihood, with weighted tags too") {
  using enum Crf::Weighting;
  const auto weighting =
      GENERATE(as<std::optional<Crf::Weighting>>(), std::nullopt, emission, emission_transition, lannoy);
  check_property([&] {
    Crf::Settings settings = some_crf_settings();
    settings.weighting = weighting.value_or(emission);
    // Lannoy's loss has this form only where all weights are 1.
    while (weighting && settings.weights.size() < settings.tags.size()) {
      settings.weights.push_back(weighting == lannoy ? 1 : *between(1, 6) / 4.0);
    }
    const CrfCase example(settings, 0);
    double expected = 0;
    example.for_each_sequence([&](const BruteForce& brute, int64_t, const TagIds& gold) {
      expected += brute.log_partition() - brute.score(gold);
    });
    RC_ASSERT(nearly_equal(example.loss().item<double>(), expected));
  });
}

TEST_CASE("the CRF's gradient is each tag's marginal probability, minus one for the gold tag") {
  check_property([] {
    const CrfCase example(some_crf_settings(), 0);
    example.loss().backward();
    const ScoreTable gradient = score_table(example.logits.values.grad());
    example.for_each_sequence([&](const BruteForce& brute, int64_t first, const TagIds& gold) {
      ScoreTable expected = brute.marginals();
      for (size_t i = 0; i < gold.size(); ++i) {
        expected[i][static_cast<size_t>(gold[i])] -= 1;
        RC_ASSERT(std::ranges::equal(gradient[static_cast<size_t>(first) + i], expected[i], nearly_equal));
      }
    });
  });
}

TEST_CASE("Viterbi gives the best paths, in order") {
  check_property([] {
    const CrfCase example(some_crf_settings(), 0);
    example.check_decoding(*between<size_t>(1, 10), [](const TagIds&) { return true; });
  });
}

TEST_CASE("constrained decoding gives the best well-formed paths") {
  for (const TagPattern& each : tag_patterns()) {
    CAPTURE(each.scheme);
    const auto is_well_formed = [&](const TagIds& path) {
      Strings tags;
      for (const int64_t tag : path) tags.push_back(each.tags.at(static_cast<size_t>(tag)));
      return each.is_well_formed(tags);
    };
    check_property(
        [&](bool with_boundaries) {
          const CrfCase example({each.tags, TagScheme(each.scheme), with_boundaries}, 1);
          example.check_decoding(*between<size_t>(1, 10), is_well_formed);
        },
        40);
  }
}

}  // namespace trainer::test
