#pragma once

#include <fmt/format.h>

#include "tests/support/process.h"
#include "trainer/io/text_file.h"

// The models and texts on which results are compared with those of `transformers`.
namespace trainer::test {

inline constexpr const char* kAlbert = "albert/albert-base-v2";
inline constexpr const char* kMiniLm = "sentence-transformers/all-MiniLM-L6-v2";
inline constexpr const char* kModernBert = "answerdotai/ModernBERT-base";
inline constexpr const char* kMpNet = "sentence-transformers/all-mpnet-base-v2";
inline constexpr const char* kXlmRoberta = "xlm-roberta-base";

/// The hub models whose gradients float32 can resolve to 1e-4.
inline Strings base_models() {
  return {"bert-base-cased", "distilbert-base-uncased", "roberta-base", kModernBert, kMpNet};
}

/// The script writes a file for each model into `scratch`, named by its position.
inline void run_for_models(const std::string& script, const std::string& input, const Scratch& scratch,
                           const Strings& models) {
  Strings arguments = {input, scratch.path()};
  arguments.insert(arguments.end(), models.begin(), models.end());
  run_reference(script, arguments);
}

inline std::string transformer_block(const std::string& model, const std::string& more = "") {
  return fmt::format("{{type: 'pretrained_transformer', model_name: '{}', {}}}", model, more);
}

/// The first 500 lines of a file of each public data set.
inline Strings public_sample() {
  Strings lines;
  for (const char* file : {"banking77/test.csv", "goemotions/dev.tsv", "rewrite_zh/dev.txt", "sick/SICK_trial.txt",
                           "sst2/dev.tsv", "task_camrest/dev.txt", "wnut17/dev.conll"}) {
    const size_t end = lines.size() + 500;
    TextFile::read(test_data() / "data" / file).for_each_line([&](std::string_view line, int) {
      if (lines.size() < end) lines.emplace_back(line);
    });
  }
  return lines;
}

/// Folders that `transformers` saves with random weights, for the architectures whose real ones are not at hand.
inline Strings saved_models(const Scratch& scratch) {
  run_reference("saved_models.py", {scratch.write("sample", to_text(public_sample())), scratch.path()});
  return {scratch / "deberta-v3", scratch / "deberta-v2", scratch / "electra"};
}

}  // namespace trainer::test
