// WordPiece, BPE and Unigram on small random vocabularies, against naive reference implementations.

#include <algorithm>

#include "tests/support/properties.h"
#include "trainer/base/wording.h"
#include "trainer/text/piece_model.h"
#include "trainer/text/unicode.h"

namespace trainer::test {
namespace {

/// The pieces in the order of their ids.
struct PieceList {
  Strings pieces;
  PieceIds ids = {};

  void add(const std::string& piece) {
    if (ids.emplace(piece, pieces.size()).second) pieces.push_back(piece);
  }

  [[nodiscard]] Strings encode(const PieceModel& model, const std::string& text) const {
    std::vector<int32_t> found;
    model.encode(model.normalize(unicode::decode(text)), found);
    Strings spelt;
    for (const int32_t id : found) spelt.push_back(pieces.at(static_cast<size_t>(id)));
    return spelt;
  }
};

Strings some_strings(const rc::Gen<std::string>& each, size_t most) {
  return *rc::gen::container<Strings>(*between<size_t>(0, most), each);
}

void append_pieces(Strings& all, const Strings& more) { all.insert(all.end(), more.begin(), more.end()); }

Strings naive_wordpiece(std::string rest, const Strings& vocabulary) {
  Strings found;
  while (!rest.empty()) {
    std::string longest;
    for (const std::string& piece : vocabulary) {
      if (rest.starts_with(piece) && piece.size() > longest.size()) longest = piece;
    }
    if (longest.empty()) return {"?"};
    found.push_back(longest);
    rest = longest == rest ? "" : "##" + rest.substr(longest.size());
  }
  return found;
}

Strings naive_byte_pairs(Strings symbols, const std::vector<std::pair<std::string, std::string>>& merges) {
  for (const auto& [left, right] : merges) {
    for (size_t at = 0; at + 1 < symbols.size(); ++at) {
      if (symbols[at] != left || symbols[at + 1] != right) continue;
      symbols[at] += right;
      symbols.erase(symbols.begin() + static_cast<ptrdiff_t>(at) + 1);
      return naive_byte_pairs(symbols, merges);
    }
  }
  return symbols;
}

/// The bytes of a word of a, b and é, as byte-level BPE spells them.
Strings byte_symbols(const std::string& word) {
  Strings symbols;
  for (const char byte : word) {
    unicode::append(symbols.emplace_back(),
                    byte == ' ' ? U'Ġ' : static_cast<char32_t>(static_cast<unsigned char>(byte)));
  }
  return symbols;
}

/// Every segmentation of `rest`, with its score. An unknown character is piece 0, and scores 10 below the minimum.
std::vector<std::pair<double, Strings>> all_segmentations(const std::u32string& rest, const UnigramDefinition& model) {
  if (rest.empty()) return {{0, {}}};
  std::vector<std::pair<double, Strings>> found;
  for (size_t length = 1; length <= rest.size(); ++length) {
    const std::string piece = unicode::encode(rest.substr(0, length));
    const bool known = model.ids.contains(piece);
    if (!known && length > 1) continue;
    const double own =
        known ? model.scores[static_cast<size_t>(model.ids.at(piece))] : std::ranges::min(model.scores) - 10;
    for (auto [score, pieces] : all_segmentations(rest.substr(length), model)) {
      if (known || pieces.empty() || pieces.front() != "?") pieces.insert(pieces.begin(), known ? piece : "?");
      found.emplace_back(own + score, pieces);
    }
  }
  return found;
}

}  // namespace

TEST_CASE("WordPiece is greedy longest-match-first") {
  check_property(
      [] {
        PieceList list;
        list.add("?");
        for (const std::string& piece : some_strings(text_from({"a", "b", "é"}, 1, 3), 30)) {
          list.add(*rc::gen::element<std::string>("", "##") + piece);
        }
        const Strings words = some_strings(text_from({"a", "b", "é"}, 1, 6), 4);
        Strings expected;
        for (const std::string& word : words) {
          append_pieces(expected, unicode::decode(word).size() > 5 ? Strings{"?"} : naive_wordpiece(word, list.pieces));
        }
        const auto model =
            make_piece_model(WordPieceDefinition{.ids = list.ids, .longest_word = 5, .strip_accents = false});
        RC_ASSERT(list.encode(*model, join(words, *text_from({" ", "\t", "\u00A0"}, 1, 2))) == expected);
      },
      1000);
}

TEST_CASE("byte-level BPE applies the first merge that fits, leftmost first") {
  check_property(
      [](bool add_prefix_space) {
        PieceList list;
        for (const std::string& symbol : byte_symbols(" abé")) list.add(symbol);
        std::vector<std::pair<std::string, std::string>> merges;
        for (int count = *between(0, 40); count > 0; --count) {
          const std::pair merge{*rc::gen::elementOf(list.pieces), *rc::gen::elementOf(list.pieces)};
          if (std::ranges::count(merges, merge) > 0 || merge.first.size() + merge.second.size() > 6) continue;
          merges.push_back(merge);
          list.add(merge.first + merge.second);
        }
        const Strings words = *rc::gen::container<Strings>(3, text_from({"a", "a", "b", "é"}, 1, 10));
        Strings expected;
        for (const std::string& word : words) {
          append_pieces(expected, naive_byte_pairs(
                                      byte_symbols((add_prefix_space || !expected.empty() ? " " : "") + word), merges));
        }
        const auto model = make_piece_model(BytePairDefinition{list.ids, merges, add_prefix_space});
        RC_ASSERT(list.encode(*model, join(words, " ")) == expected);
      },
      1000);
}

TEST_CASE("byte-level BPE without merges gives a piece for each byte of any text") {
  PieceList list;
  for (char32_t symbol = U'!'; symbol < 0x144; ++symbol) list.add(unicode::encode(std::u32string(1, symbol)));
  const auto model = make_piece_model(BytePairDefinition{list.ids, {}});
  check_property(
      [&] {
        std::string text;
        for (int count = *between(0, 20); count > 0; --count) {
          unicode::append(text, static_cast<char32_t>(*rc::gen::oneOf(between(0, 0xFF), between(0x2000, 0x3000),
                                                                      between(0xE000, 0x1FFFF))));
        }
        RC_ASSERT(list.encode(*model, text).size() == text.size());
      },
      1000);
}

TEST_CASE("Unigram finds a segmentation with the highest score") {
  check_property(
      [] {
        PieceList list;
        list.add("?");
        for (const std::string& piece : some_strings(text_from({"a", "b", "é"}, 0, 3), 25)) {
          list.add(piece.empty() || *between(0, 3) == 0 ? "▁" + piece : piece);
        }
        UnigramDefinition definition{list.ids, {}, 0, ""};
        // Integers, so that equal sums are equal in any order.
        for (size_t id = 0; id < list.pieces.size(); ++id) definition.scores.push_back(*between(-30, -1));
        const auto model = make_piece_model(definition);

        const std::string word = *text_from({"a", "b", "é"}, 1, 8);
        const auto segmentations = all_segmentations(unicode::decode("▁" + word), definition);
        const Strings found = list.encode(*model, word);
        RC_ASSERT(std::ranges::count(segmentations, std::pair(std::ranges::max(segmentations).first, found)) > 0);
        Strings twice = found;
        append_pieces(twice, found);
        RC_ASSERT(list.encode(*model, " " + word + " \n" + word) == twice);
      },
      1000);
}

}  // namespace trainer::test
