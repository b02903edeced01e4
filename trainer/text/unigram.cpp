#include <algorithm>

#include "trainer/text/character_map.h"
#include "trainer/text/piece_model.h"
#include "trainer/text/unicode.h"

namespace trainer {
namespace {

constexpr char32_t kWordStart = U'▁';
constexpr double kUnknownPenalty = 10;

class Unigram final : public PieceModel {
 public:
  explicit Unigram(UnigramDefinition definition)
      : definition_(std::move(definition)),
        map_(definition_.character_map),
        unknown_score_(std::ranges::min(definition_.scores) - kUnknownPenalty) {
    for (const auto& [piece, id] : definition_.ids) longest_piece_ = std::max(longest_piece_, piece.size());
  }

  [[nodiscard]] std::u32string normalize(std::u32string_view text) const override { return map_.apply(text); }

  void encode(std::u32string_view text, std::vector<int32_t>& ids) const override {
    std::u32string word;
    for (const char32_t character : text) {
      if (unicode::is_space(character) || character == kWordStart) encode_word(std::exchange(word, {}), ids);
      if (unicode::is_space(character)) continue;
      if (word.empty() && character != kWordStart) word += kWordStart;
      word += character;
    }
    encode_word(word, ids);
  }

 private:
  /// The best segmentation of a prefix: its score, and its last piece.
  struct Segmentation {
    double score = 0;
    size_t start = 0;
    int32_t id = -1;
  };

  /// Finds the pieces with the highest sum of scores. Unknown characters in a row are one piece.
  void encode_word(std::u32string_view word, std::vector<int32_t>& ids) const {
    std::vector<Segmentation> best(word.size() + 1);
    for (size_t start = 0; start < word.size(); ++start) {
      const auto offer = [&](size_t end, int32_t id, double score) {
        score += best[start].score;
        if (best[end].id < 0 || score > best[end].score) best[end] = {score, start, id};
      };
      std::string piece;
      for (size_t end = start + 1; end <= word.size() && piece.size() < longest_piece_; ++end) {
        unicode::append(piece, word[end - 1]);
        if (const auto found = definition_.ids.find(piece); found != definition_.ids.end()) {
          offer(end, found->second, definition_.scores[static_cast<size_t>(found->second)]);
        } else if (end == start + 1) {
          offer(end, definition_.unk_id, unknown_score_);
        }
      }
    }
    std::vector<int32_t> backwards;
    for (size_t end = word.size(); end > 0; end = best[end].start) {
      const bool fused = best[end].id == definition_.unk_id && !backwards.empty() && backwards.back() == best[end].id;
      if (!fused) backwards.push_back(best[end].id);
    }
    ids.insert(ids.end(), backwards.rbegin(), backwards.rend());
  }

  UnigramDefinition definition_;
  CharacterMap map_;
  double unknown_score_;
  size_t longest_piece_ = 1;  ///< In bytes.
};

}  // namespace

std::unique_ptr<PieceModel> make_piece_model(UnigramDefinition definition) {
  return std::make_unique<Unigram>(std::move(definition));
}

}  // namespace trainer
