#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <vector>

#include "trainer/base/api.h"

namespace trainer {

struct TRAINER_API TaggedSpan {
  std::string type;
  size_t first = 0;
  size_t last = 0;  ///< Inclusive.

  auto operator<=>(const TaggedSpan&) const = default;
};

/// An encoding of spans as one tag for each token, such as "B-person".
class TRAINER_API TagScheme {
 public:
  [[nodiscard]] static std::vector<std::string> names() { return {"BIO", "BIOUL", "IOB1", "BMES"}; }

  /// `name` is one of `names()`.
  explicit TagScheme(std::string name) : name_(std::move(name)) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool has(std::string_view tag) const;
  /// "person" for "B-person".
  [[nodiscard]] static std::string_view type_of(std::string_view tag);

  /// Whether `to` may follow `from`. An empty tag is the start or the end of the sequence.
  [[nodiscard]] bool allows(std::string_view from, std::string_view to) const;

  /// Decodes the spans, in order. A tag that continues no span starts one, except that BIOUL drops incomplete spans.
  [[nodiscard]] std::vector<TaggedSpan> spans(const std::vector<std::string>& tags) const;
  /// The tags of `length` tokens with those spans. In BMES, they must cover all tokens.
  [[nodiscard]] std::vector<std::string> tags(const std::vector<TaggedSpan>& spans, size_t length) const;

 private:
  [[nodiscard]] bool continues(std::string_view from, std::string_view to) const;

  std::string name_;
};

}  // namespace trainer
