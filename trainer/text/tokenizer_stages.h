#pragma once

#include <functional>
#include <optional>
#include <stdexcept>

#include "trainer/base/json.h"
#include "trainer/text/piece_model.h"

// The stages of a `tokenizer.json`, each exactly as Hugging Face's `tokenizers` runs it.
namespace trainer {

using PreTokens = std::vector<std::u32string>;

using Normalizer = std::function<std::u32string(std::u32string_view text)>;
/// Appends the words of a text. `is_first` says that no token comes before it.
using PreTokenizer = std::function<void(std::u32string_view text, bool is_first, PreTokens& words)>;
/// Appends the ids of one word.
using WordModel = std::function<void(std::u32string_view word, std::vector<int32_t>& ids)>;

/// `what()` names the unsupported part of the file, such as "the normalizer `Nmt`".
struct UnsupportedStage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// From the file's block of that name, which may be null.
[[nodiscard]] Normalizer read_normalizer(const Json& block);
[[nodiscard]] PreTokenizer read_pre_tokenizer(const Json& block);

/// What BPE and Unigram give for a character that is not in the vocabulary.
struct UnknownCharacters {
  std::optional<int32_t> id = std::nullopt;  ///< Without one, BPE drops the character.
  bool are_fused = false;                    ///< `fuse_unk`: consecutive ones become one token.
  std::vector<int32_t> byte_ids = {};        ///< `byte_fallback`: the ids of the 256 byte tokens, or empty.
};

struct BpeOptions {
  UnknownCharacters unknown = {};
  std::string continuation = {};
  std::string word_end = {};
  bool ignore_merges = false;  ///< A word that is in the vocabulary is not split.
};

using Merges = std::vector<std::pair<std::string, std::string>>;

[[nodiscard]] WordModel wordpiece_model(PieceIds ids, int32_t unk_id, std::string continuation, size_t longest_word);
[[nodiscard]] WordModel bpe_model(PieceIds ids, const Merges& merges, BpeOptions options);
/// `scores` are by id.
[[nodiscard]] WordModel unigram_model(PieceIds ids, std::vector<double> scores, UnknownCharacters unknown);

[[nodiscard]] std::unique_ptr<PieceModel> join_stages(Normalizer normalizer, PreTokenizer pre_tokenizer,
                                                      WordModel model);

}  // namespace trainer
