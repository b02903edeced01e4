#include <fmt/format.h>

#include <queue>

#include "trainer/base/diagnostic.h"
#include "trainer/text/tokenizer_stages.h"
#include "trainer/text/unicode.h"

namespace trainer {
namespace {

constexpr int32_t kNoPiece = -1;

class BytePairs {
 public:
  BytePairs(PieceIds ids, const Merges& merges, BpeOptions options)
      : ids_(std::move(ids)), options_(std::move(options)) {
    const auto id_of = [&](const std::string& piece) {
      if (const auto found = ids_.find(piece); found != ids_.end()) return found->second;
      throw Error(Code::invalid_pretrained, fmt::format("a merge uses `{}`, which is not in the vocabulary", piece));
    };
    for (size_t rank = 0; const auto& [left, right] : merges) {
      const std::string merged = left + right.substr(std::min(right.size(), options_.continuation.size()));
      merges_[pair_key(id_of(left), id_of(right))] = {rank++, id_of(merged)};
    }
  }

  void operator()(std::u32string_view word, std::vector<int32_t>& ids) const {
    if (const auto whole = options_.ignore_merges ? ids_.find(unicode::encode(word)) : ids_.end();
        whole != ids_.end()) {
      ids.push_back(whole->second);
    } else {
      merge_all(symbols_of(word), ids);
    }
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

  [[nodiscard]] std::vector<Symbol> symbols_of(std::u32string_view word) const {
    std::vector<Symbol> symbols;
    const auto add = [&](int32_t id) { symbols.push_back({id, symbols.size() - 1, symbols.size() + 1}); };
    const UnknownCharacters& unknown = options_.unknown;
    bool was_unknown = false;
    for (size_t i = 0; i < word.size(); ++i) {
      std::string piece = i > 0 ? options_.continuation : "";
      unicode::append(piece, word[i]);
      if (i + 1 == word.size()) piece += options_.word_end;
      const auto found = ids_.find(piece);
      if (found != ids_.end()) {
        add(found->second);
      } else if (!unknown.byte_ids.empty()) {
        for (const char byte : piece) add(unknown.byte_ids.at(static_cast<unsigned char>(byte)));
      } else if (unknown.id && !(was_unknown && unknown.are_fused)) {
        add(*unknown.id);
      }
      was_unknown = found == ids_.end();
    }
    return symbols;
  }

  /// Applies the merge of the lowest rank, leftmost first, until none is left.
  void merge_all(std::vector<Symbol> symbols, std::vector<int32_t>& ids) const {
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
      if (merge == nullptr || merge->rank != rank) continue;  // Stale: an earlier merge changed this pair.
      Symbol& right = symbols[symbols[at].next];
      symbols[at] = {merge->result, symbols[at].previous, right.next};
      right.id = kNoPiece;
      if (right.next < symbols.size()) symbols[right.next].previous = at;
      offer(symbols[at].previous);
      offer(at);
    }
    for (size_t at = 0; at < symbols.size(); at = symbols[at].next) ids.push_back(symbols[at].id);
  }

  PieceIds ids_;
  BpeOptions options_;
  std::unordered_map<uint64_t, Merge> merges_;
};

}  // namespace

WordModel bpe_model(PieceIds ids, const Merges& merges, BpeOptions options) {
  return BytePairs(std::move(ids), merges, std::move(options));
}

}  // namespace trainer
