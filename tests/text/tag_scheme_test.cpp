#include "trainer/text/tag_scheme.h"

#include <fmt/format.h>

#include "tests/support/properties.h"
#include "tests/text/tag_patterns.h"

namespace trainer::test {

TEST_CASE("spans are read from tags, ill-formed ones too") {
  const auto [scheme, tags, expected] = GENERATE(table<std::string, std::string, std::string>({
      {"BIO", "B-x I-x B-x O B-y", "x0-1 x2-2 y4-4"},
      {"BIO", "I-x I-x I-y O I-y", "x0-1 y2-2 y4-4"},
      {"BIO", "B-a-b I-a-b B I", "a-b0-1 2-3"},
      {"IOB1", "I-x I-x B-x I-x I-y", "x0-1 x2-3 y4-4"},
      {"BIOUL", "U-x B-y I-y L-y O B-x L-x", "x0-0 y1-3 x5-6"},
      {"BIOUL", "B-x O I-y L-y U-x B-x L-y", "x4-4"},
      {"BMES", "B-x M-x E-x S-x B-y E-y", "x0-2 x3-3 y4-5"},
      {"BMES", "M-x E-x E-x B-x E-y", "x0-1 x2-2 x3-3 y4-4"},
  }));
  Strings spans;
  for (const auto& [type, first, last] : TagScheme(scheme).spans(split(tags, ' '))) {
    spans.push_back(fmt::format("{}{}-{}", type, first, last));
  }
  CHECK(join(spans, " ") == expected);
}

TEST_CASE("a scheme accepts only its own tags") {
  for (const TagPattern& each : tag_patterns()) {
    for (const char* tag : {"O", "B-x", "I-x", "L-x", "U-x", "M-x", "E-x", "S-x", "BOS", "b-x", ""}) {
      CAPTURE(each.scheme, tag);
      CHECK(TagScheme(each.scheme).has(tag) == (std::ranges::count(each.tags, tag) > 0));
    }
  }
}

TEST_CASE("spans round-trip through well-formed tags") {
  for (const TagPattern& each : tag_patterns()) {
    CAPTURE(each.scheme);
    const TagScheme scheme(each.scheme);
    check_property([&] {
      std::vector<TaggedSpan> spans;
      size_t length = 0;
      for (int count = *between(1, 6); count > 0; --count) {
        const size_t first = length;
        length += *between<size_t>(1, 4);
        if (each.scheme == "BMES" || *between(0, 2) > 0) {
          spans.push_back({*rc::gen::element<std::string>("x", "y"), first, length - 1});
        }
      }
      const Strings tags = scheme.tags(spans, length);
      RC_ASSERT(each.is_well_formed(tags));
      RC_ASSERT(scheme.spans(tags) == spans);
    });
  }
}

}  // namespace trainer::test
