#include <algorithm>

#include "trainer/text/tokenizer_stages.h"
#include "trainer/text/unicode.h"

namespace trainer {

// Greedy longest match first. If no piece covers some part of the word, the entire word is the unknown token.
WordModel wordpiece_model(PieceIds ids, int32_t unk_id, std::string continuation, size_t longest_word) {
  size_t longest_piece = 0;
  for (const auto& [piece, id] : ids) longest_piece = std::max(longest_piece, piece.size());
  return [=, pieces = std::move(ids), prefix = std::move(continuation)](std::u32string_view word,
                                                                        std::vector<int32_t>& found_ids) {
    const size_t before = found_ids.size();
    for (size_t start = 0; start < word.size();) {
      size_t length = word.size() > longest_word ? 0 : std::min(word.size() - start, longest_piece);
      for (; length > 0; --length) {
        const std::string piece = (start > 0 ? prefix : "") + unicode::encode(word.substr(start, length));
        if (const auto found = pieces.find(piece); found != pieces.end()) {
          found_ids.push_back(found->second);
          break;
        }
      }
      if (length == 0) {
        found_ids.resize(before);
        found_ids.push_back(unk_id);
        return;
      }
      start += length;
    }
  };
}

}  // namespace trainer
