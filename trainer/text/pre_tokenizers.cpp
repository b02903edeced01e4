#include <algorithm>
#include <array>

#include "trainer/text/bert_characters.h"
#include "trainer/text/stage_pattern.h"
#include "trainer/text/tokenizer_stages.h"

namespace trainer {
namespace {

using TextSegments = std::vector<TextSegment>;

/// What happens to a delimiter: `SplitDelimiterBehavior` in `tokenizers`.
enum class SplitBehavior : uint8_t { removed, isolated, contiguous, merged_with_previous, merged_with_next };

SplitBehavior behavior_named(const std::string& name) {
  constexpr std::array kNames = {"Removed", "Isolated", "Contiguous", "MergedWithPrevious", "MergedWithNext"};
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) throw UnsupportedStage("the behavior `" + name + "`");
  return static_cast<SplitBehavior>(found - kNames.begin());
}

void add_words(TextSegments segments, SplitBehavior behavior, PreTokens& words) {
  using enum SplitBehavior;
  for (size_t i = 0; i < segments.size(); ++i) {
    const bool is_match = segments[i].is_match;
    if (is_match && behavior == removed) continue;
    const bool has_changed = i > 0 && is_match != segments[i - 1].is_match;
    if (has_changed ? behavior == (is_match ? merged_with_previous : merged_with_next)
                    : i > 0 && behavior == contiguous) {
      words.back() += segments[i].text;
    } else {
      words.push_back(std::move(segments[i].text));
    }
  }
}

/// Each character for which `matches` holds is a match.
template <class Predicate>
PreTokenizer split_at_characters(Predicate matches, SplitBehavior behavior) {
  return [=](std::u32string_view text, bool, PreTokens& words) {
    TextSegments segments;
    for (const char32_t character : text) {
      const bool is_match = matches(character);
      if (is_match || segments.empty() || segments.back().is_match) segments.push_back({{}, is_match});
      segments.back().text += character;
    }
    add_words(std::move(segments), behavior, words);
  };
}

PreTokenizer split_at_pattern(const Regex& pattern, SplitBehavior behavior, bool inverted = false) {
  return [=](std::u32string_view text, bool, PreTokens& words) {
    TextSegments segments = segments_of(text, pattern);
    for (TextSegment& segment : segments) segment.is_match = segment.is_match != inverted;
    add_words(std::move(segments), behavior, words);
  };
}

PreTokenizer pre_tokenizer_sequence(std::vector<PreTokenizer> steps) {
  return [steps = std::move(steps)](std::u32string_view text, bool is_first, PreTokens& words) {
    PreTokens parts = {std::u32string(text)};
    for (const PreTokenizer& step : steps) {
      for (const std::u32string& part : std::exchange(parts, {})) step(part, is_first && parts.empty(), parts);
    }
    std::ranges::move(parts, std::back_inserter(words));
  };
}

/// GPT-2's `bytes_to_unicode`: a byte that is not a visible Latin-1 character maps to the next code point from U+0100.
constexpr std::array<char32_t, 256> kBytesToUnicode = [] {
  std::array<char32_t, 256> spellings{};
  for (char32_t byte = 0, next_free = 0x100; byte < 0x100; ++byte) {
    const bool visible = (byte > U' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    spellings.at(byte) = visible ? byte : next_free++;
  }
  return spellings;
}();

PreTokenizer byte_level(bool add_prefix_space, bool use_regex) {
  return [=](std::u32string_view text, bool, PreTokens& words) {
    // `\p{White_Space}` is used because PCRE2's `\s` also matches U+180E.
    static const Regex word(R"('(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\p{White_Space}\p{L}\p{N}]+)"
                            R"(|\p{White_Space}+(?!\P{White_Space})|\p{White_Space}+)");
    const std::string bytes = (add_prefix_space && !text.starts_with(U' ') ? " " : "") + unicode::encode(text);
    for (const std::string_view found : use_regex ? word.find_all(bytes) : std::vector<std::string_view>{bytes}) {
      std::u32string& spelt = words.emplace_back();
      for (const char byte : found) spelt += kBytesToUnicode.at(static_cast<unsigned char>(byte));
    }
  };
}

PreTokenizer metaspace(const Json& block) {
  const char32_t mark = unicode::decode(block.value("replacement", "▁") + " ").front();
  const std::string scheme = block.value("prepend_scheme", block.value("add_prefix_space", true) ? "always" : "never");
  const PreTokenizer split = split_at_characters(
      [mark, splits = block.value("split", true)](char32_t character) { return splits && character == mark; },
      SplitBehavior::merged_with_next);
  return [=](std::u32string_view text, bool is_first, PreTokens& words) {
    std::u32string marked(text);
    std::ranges::replace(marked, U' ', mark);
    if (!marked.starts_with(mark) && (scheme == "always" || (scheme == "first" && is_first))) marked.insert(0, 1, mark);
    split(marked, is_first, words);
  };
}

}  // namespace

PreTokenizer read_pre_tokenizer(const Json& block) {
  using enum SplitBehavior;
  if (block.is_null()) return pre_tokenizer_sequence({});
  const std::string type = block.at("type");
  const auto behavior = [&] { return behavior_named(block.value("behavior", "Isolated")); };
  if (type == "WhitespaceSplit") return split_at_characters(unicode::is_space, removed);
  if (type == "Punctuation") return split_at_characters(bert_characters::is_punctuation, behavior());
  if (type == "BertPreTokenizer") {
    return pre_tokenizer_sequence({split_at_characters(unicode::is_space, removed),
                                   split_at_characters(bert_characters::is_punctuation, isolated)});
  }
  if (type == "ByteLevel") return byte_level(block.value("add_prefix_space", false), block.value("use_regex", true));
  if (type == "Metaspace") return metaspace(block);
  if (type == "Split") {
    return split_at_pattern(read_stage_pattern(block.at("pattern")), behavior(), block.value("invert", false));
  }
  if (type == "CharDelimiterSplit") {
    return split_at_pattern(read_stage_pattern({{"String", block.at("delimiter")}}), removed);
  }
  if (type == "Digits") {
    return split_at_pattern(Regex(R"(\p{N})"), block.value("individual_digits", false) ? isolated : contiguous);
  }
  if (type == "Whitespace") {
    const std::string word = R"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control})";  // Rust's `\w`.
    return split_at_pattern(Regex("[" + word + "]+|[^" + word + R"(\p{White_Space}]+)"), removed, /*inverted=*/true);
  }
  if (type != "Sequence") throw UnsupportedStage("the pre_tokenizer `" + type + "`");
  std::vector<PreTokenizer> steps;
  for (const Json& step : block.at("pretokenizers")) steps.push_back(read_pre_tokenizer(step));
  return pre_tokenizer_sequence(std::move(steps));
}

}  // namespace trainer
