// The pretrained tokenizers' ids against those of `transformers`.

#include <fmt/format.h>

#include <set>

#include "tests/support/configs.h"
#include "tests/support/recorded.h"
#include "tests/transformers/reference_models.h"
#include "trainer/data/random.h"
#include "trainer/data/reader.h"
#include "trainer/io/hash.h"
#include "trainer/text/tokenizer_classes.h"
#include "trainer/text/unicode.h"

namespace trainer::test {
namespace {

Strings hub_models() {
  Strings models = base_models();
  models.insert(models.end(), {kXlmRoberta, kAlbert});
  return models;
}

std::vector<int32_t> ids_of(const Tokens& tokens) {
  std::vector<int32_t> ids;
  for (const Token& token : tokens) ids.push_back(token.id.value_or(-1));
  return ids;
}

/// In the format of `token_ids.py`.
Json our_token_ids(const std::string& model, const Strings& texts) {
  constexpr size_t kMostPairs = 2000;
  RecordingReporter reporter;
  PretrainedStore store(reporter);
  const auto untruncated = build<Tokenizer>(transformer_block(model), store);
  const auto truncating = build<Tokenizer>(transformer_block(model, "max_length: 24"), store);

  Json result;
  for (const std::string& text : texts) result["ids"].push_back(ids_of(untruncated->tokenize(text)));
  for (size_t i = 0; i + 1 < texts.size() && i < kMostPairs; ++i) {
    const Tokens pair = truncating->tokenize_pair(texts[i], texts[i + 1]);
    Json types = Json::array();
    for (const Token& token : pair) types.push_back(token.type_id);
    result["pair_ids"].push_back(ids_of(pair));
    result["pair_types"].push_back(types);
  }
  return result;
}

Strings texts_that_differ(const Strings& texts, const Json& ours, const Json& expected) {
  const auto differs = [&](const char* key, size_t i) { return ours.at(key).at(i) != expected.at(key).at(i); };
  Strings differing;
  for (size_t i = 0; i < texts.size(); ++i) {
    if (differs("ids", i)) differing.push_back(texts[i]);
  }
  for (size_t i = 0; i < expected.at("pair_ids").size(); ++i) {
    if (differs("pair_ids", i) || differs("pair_types", i)) differing.push_back(texts[i] + " + " + texts[i + 1]);
  }
  return differing;
}

/// For each list in `token_ids`, a hash of every 500 entries.
Json block_hashes(const Json& token_ids) {
  constexpr size_t kTextsInBlock = 500;
  Json hashes;
  for (const auto& [key, lists] : token_ids.items()) {
    for (size_t first = 0; first < lists.size(); first += kTextsInBlock) {
      std::string block;
      for (size_t i = first; i < std::min(first + kTextsInBlock, lists.size()); ++i) block += to_text(lists[i]);
      hashes[key].push_back(fmt::format("{:016x}", stable_hash(block)));
    }
  }
  return hashes;
}

/// Returns the block hashes of `transformers` for each model.
Json check_live_token_ids(const Strings& texts, const Strings& models = hub_models()) {
  const Scratch scratch;
  run_for_models("token_ids.py", scratch.write("texts", to_text(texts)), scratch, models);
  Json hashes;
  for (int index = 0; const std::string& model : models) {
    const Json expected = json_in(scratch / std::to_string(index++));
    Strings differing = texts_that_differ(texts, our_token_ids(model, texts), expected);
    const size_t count = differing.size();
    differing.resize(std::min<size_t>(count, 5));
    INFO(model << ", such as " << Json(differing).dump(-1, ' ', true));
    CHECK(count == 0);
    hashes[model] = block_hashes(expected);
  }
  return hashes;
}

void check_recorded_token_ids(const Strings& texts, const std::string& name) {
  const Json expected = json_in(recorded(name));
  for (const std::string& model : hub_models()) {
    INFO(model << "; the live test names the texts that differ");
    check_close(block_hashes(our_token_ids(model, texts)), expected.at(model), 0);
  }
}

/// Special tokens, spaces, marks and scripts in any order.
Strings awkward_texts() {
  const Strings parts = {"[SEP]",  "[sep]", "[MASK]", "<mask>", "<s>",    "</s>",         "<pad>",  "<unk>",  " ",
                         " ",      "  ",    "\t",     "\n",     "\u00A0", "\u200B",       "\u200D", "\u0301", "\u0323",
                         "\u2581", "'s",    "'LL",    "'",      "a",      "Word",         "12",     "½",      "İ",
                         "ΟΔΟΣ",   "ﬁ",     "ｶﾞ",     "你好",   "한",     "\u1112\u1161", "कि",     "😀",     "🇩🇪",
                         "...",    "##",    "Ġ"};
  Strings texts = {"", " ", std::string(100, 'a'), std::string(101, 'a')};
  Random random{1};
  while (texts.size() < 4000) {
    std::string& text = texts.emplace_back();
    for (uint64_t left = 1 + (random.next() % 6); left > 0; --left) text += parts[random.next() % parts.size()];
  }
  return texts;
}

/// The awkward texts, and then each character between two letters. The empty planes are only sampled.
Strings unicode_texts() {
  constexpr char32_t kCharactersInText = 16;
  Strings texts = awkward_texts();
  for (char32_t first = 0; first <= 0x10FFFF; first += kCharactersInText) {
    const bool surrogate = first >= 0xD800 && first <= 0xDFFF;
    const bool empty_plane = first >= 0x34000 && (first < 0xE0000 || first > 0xE0200);
    if (surrogate || (empty_plane && first % 0x1010 != 0)) continue;
    std::u32string text;
    for (char32_t character = first; character < first + kCharactersInText; ++character) {
      text += {U'a', character, U'b', U' '};
    }
    texts.push_back(unicode::encode(text));
  }
  return texts;
}

/// The oracle's tokenizers with other normalizers and pre-tokenizers, and ALBERT's as a SentencePiece file alone.
Strings tokenizer_variants(const Scratch& scratch) {
  const Json patches = Config({"patches.jsonnet", R"(
    local normalizers(steps) = { normalizer: { type: 'Sequence', normalizers: steps } };
    local splitters(steps) = { pre_tokenizer: { type: 'Sequence', pretokenizers: steps } };
    local bytes = { type: 'ByteLevel', add_prefix_space: false, trim_offsets: true, use_regex: false };
    {
      bert: [
        normalizers([{ type: 'NFKC' }, { type: 'Lowercase' }]) + splitters([{ type: 'Whitespace' }]),
        normalizers([{ type: 'NFD' }, { type: 'StripAccents' }, { type: 'Strip', strip_left: true, strip_right: true }]) +
        splitters([{ type: 'WhitespaceSplit' }, { type: 'Punctuation', behavior: 'Contiguous' }, { type: 'Digits', individual_digits: true }]),
        normalizers([{ type: 'Prepend', prepend: 'a' }, { type: 'Replace', pattern: { Regex: '[.#]+' }, content: ' ' }]) +
        splitters([{ type: 'CharDelimiterSplit', delimiter: ' ' }]),
      ],
      roberta: [
        splitters([{ type: 'Split', pattern: { Regex: '\\s|\\p{N}' }, behavior: behavior, invert: false }, bytes])
        for behavior in ['Removed', 'Isolated', 'MergedWithPrevious', 'MergedWithNext', 'Contiguous']
      ],
    })"})
                           .value();
  Strings folders;
  for (const auto& [model, list] : patches.items()) {
    for (const Json& patch : list) {
      const Path folder = folders.emplace_back(scratch / fmt::format("{}{}", model, folders.size()));
      Json stages = json_in(test_data() / "oracle/models" / model / "tokenizer.json");
      stages.update(patch);
      write_json(folder / "tokenizer.json", stages);
      Json settings = usual_special_tokens("", model == "bert");
      settings["tokenizer_class"] = "PreTrainedTokenizerFast";
      write_json(folder / "tokenizer_config.json", settings);
    }
  }
  RecordingReporter reporter;
  PretrainedStore store(reporter);
  const Path folder = folders.emplace_back(scratch / "sentencepiece");
  for (const char* file : {"config.json", "spiece.model"}) {
    write_file(folder / file, store.get(kAlbert, file).content.view());
  }
  return folders;
}

}  // namespace

TEST_CASE("token ids equal those recorded from transformers on a sample of the public data", "[hub]") {
  check_recorded_token_ids(public_sample(), "token_ids/public_sample.json");
}

TEST_CASE("token ids equal those of transformers on a sample of the public data", "[live][records]") {
  record("token_ids/public_sample.json", check_live_token_ids(public_sample()));
}

TEST_CASE("token ids equal those of transformers on every line of the public data", "[live][slow]") {
  std::set<std::string> lines;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(test_data() / "data")) {
    if (!entry.is_regular_file()) continue;
    TextFile::read(entry.path()).for_each_line([&](std::string_view line, int) { lines.emplace(line); });
  }
  REQUIRE(lines.size() > 100000);
  const Scratch scratch;
  check_live_token_ids({lines.begin(), lines.end()}, GENERATE(false, true) ? saved_models(scratch) : hub_models());
}

TEST_CASE("token ids equal those recorded from transformers for special tokens and every character of Unicode",
          "[hub]") {
  check_recorded_token_ids(unicode_texts(), "token_ids/unicode.json");
}

TEST_CASE("token ids equal those of transformers for special tokens and every character of Unicode",
          "[live][records]") {
  record("token_ids/unicode.json", check_live_token_ids(unicode_texts()));
}

TEST_CASE("other combinations of a tokenizer's stages give the token ids recorded from transformers", "[hub]") {
  const Scratch scratch;
  const Json expected = json_in(recorded("token_ids/stages.json"));
  for (const std::string& model : tokenizer_variants(scratch)) {
    CAPTURE(model);
    check_close(block_hashes(our_token_ids(model, awkward_texts())), expected.at(Path(model).filename().string()), 0);
  }
}

TEST_CASE("other combinations of a tokenizer's stages give the token ids of transformers", "[live][records]") {
  const Scratch scratch;
  const Json hashes = check_live_token_ids(awkward_texts(), tokenizer_variants(scratch));
  Json by_name;
  for (const auto& [model, blocks] : hashes.items()) by_name[Path(model).filename().string()] = blocks;
  record("token_ids/stages.json", by_name);
}

TEST_CASE("a tokenizer feature that is not supported is refused by name") {
  const auto [model, pointer, value, named] = GENERATE(table<std::string, std::string, Json, std::string>({
      {"bert", "/model/type", "WordLevel", "WordLevel"},
      {"bert", "/normalizer/type", "Nmt", "Nmt"},
      {"bert", "/pre_tokenizer/type", "UnicodeScripts", "UnicodeScripts"},
      {"bert", "/added_tokens/0", {{"id", 9}, {"content", "x"}, {"single_word", true}}, "single_word"},
      {"roberta", "/model/dropout", 0.1, "dropout"},
      {"roberta", "/model/byte_fallback", true, "byte_fallback"},
      {"roberta", "/post_processor/type", "ByteLevel", "ByteLevel"},
  }));
  Json definition = json_in(test_data() / "oracle/models" / model / "tokenizer.json");
  definition[Json::json_pointer(pointer)] = value;
  const Scratch scratch;
  write_json(scratch / "tokenizer.json", definition);
  RecordingReporter reporter;
  PretrainedStore store(reporter);
  const Diagnostic error =
      error_from([&] { std::ignore = build<Tokenizer>(transformer_block(scratch.path()), store); });
  CHECK(error.code == Code::invalid_pretrained);
  CHECK_THAT(error.message, ContainsSubstring(named) && ContainsSubstring("not supported"));
}

}  // namespace trainer::test
