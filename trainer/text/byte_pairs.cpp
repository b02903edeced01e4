#include <fmt/format.h>

#include <array>
#include <queue>

#include "registry/regex.h"
#include "trainer/text/piece_model.h"
#include "trainer/text/unicode.h"

namespace trainer {
namespace {

constexpr int32_t kNoPiece = -1;

class BytePairs final : public PieceModel {
 public:
  explicit BytePairs(const BytePairDefinition& definition) : add_prefix_space_(definition.add_prefix_space) {
    // A byte that is not a visible Latin-1 character is spelt as the next free one from U+0100 on.
    for (char32_t byte = 0, next_free = 0x100; byte < 0x100; ++byte) {
      const bool visible = (byte > U' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
      const auto found = definition.ids.find(unicode::encode(std::u32string(1, visible ? byte : next_free++)));
      byte_ids_.at(byte) = found == definition.ids.end() ? kNoPiece : found->second;
    }
    const auto id_of = [&](const std::string& piece) {
      if (const auto found = definition.ids.find(piece); found != definition.ids.end()) return found->second;
      throw Error(Code::invalid_pretrained, fmt::format("a merge uses `{}`, which is not in the vocabulary", piece));
    };
    for (size_t rank = 0; const auto& [left, right] : definition.merges) {
      merges_[pair_key(id_of(left), id_of(right))] = {rank++, id_of(left + right)};
    }
  }

  [[nodiscard]] std::u32string normalize(std::u32string_view text) const override { return std::u32string(text); }

  void encode(std::u32string_view text, std::vector<int32_t>& ids) const override {
    // PCRE2's `\s` has U+180E too, so the property is named.
    static const Regex word(R"('(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\p{White_Space}\p{L}\p{N}]+)"
                            R"(|\p{White_Space}+(?!\P{White_Space})|\p{White_Space}+)");
    const std::string bytes = (add_prefix_space_ && !text.starts_with(U' ') ? " " : "") + unicode::encode(text);
    for (const std::string_view found : word.find_all(bytes)) encode_word(found, ids);
  }

 private:
  struct Merge {
    size_t rank;
    int32_t result;
  };

  /// A node of a linked list, in which a merged symbol takes the place of its left part.
  struct Symbol {
    int32_t id;
    size_t previous;
    size_t next;
  };

  static uint64_t pair_key(int32_t left, int32_t right) {
    return (static_cast<uint64_t>(left) << 32U) | static_cast<uint32_t>(right);
  }

  [[nodiscard]] const Merge* merge_at(const std::vector<Symbol>& symbols, size_t at) const {
    if (at >= symbols.size() || symbols[at].next >= symbols.size()) return nullptr;
    const auto found = merges_.find(pair_key(symbols[at].id, symbols[symbols[at].next].id));
    return found == merges_.end() ? nullptr : &found->second;
  }

  /// Applies the merge of the lowest rank, leftmost first, until none is left.
  void encode_word(std::string_view word, std::vector<int32_t>& ids) const {
    std::vector<Symbol> symbols;
    for (const char byte : word) {
      const int32_t id = byte_ids_.at(static_cast<unsigned char>(byte));
      if (id != kNoPiece) symbols.push_back({id, symbols.size() - 1, symbols.size() + 1});
    }
    using Candidate = std::pair<size_t, size_t>;  // A merge rank and a position.
    std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> queue;
    const auto offer = [&](size_t at) {
      if (const Merge* merge = merge_at(symbols, at)) queue.emplace(merge->rank, at);
    };
    for (size_t at = 0; at < symbols.size(); ++at) offer(at);
    while (!queue.empty()) {
      const auto [rank, at] = queue.top();
      queue.pop();
      const Merge* merge = merge_at(symbols, at);
      if (merge == nullptr || merge->rank != rank) continue;  // A neighbour has changed meanwhile.
      Symbol& right = symbols[symbols[at].next];
      symbols[at] = {merge->result, symbols[at].previous, right.next};
      right.id = kNoPiece;
      if (right.next < symbols.size()) symbols[right.next].previous = at;
      offer(symbols[at].previous);
      offer(at);
    }
    for (size_t at = 0; at < symbols.size(); at = symbols[at].next) ids.push_back(symbols[at].id);
  }

  bool add_prefix_space_;
  std::array<int32_t, 256> byte_ids_{};
  std::unordered_map<uint64_t, Merge> merges_;
};

}  // namespace

std::unique_ptr<PieceModel> make_piece_model(const BytePairDefinition& definition) {
  return std::make_unique<BytePairs>(definition);
}

}  // namespace trainer
