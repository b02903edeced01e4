#include "trainer/text/vocabulary_sources.h"

#include <fmt/format.h>

#include <unordered_set>

#include "trainer/base/wording.h"
#include "trainer/io/cache.h"
#include "trainer/io/revision.h"
#include "trainer/io/unpack.h"
#include "trainer/text/pretrained_tokenizer.h"
#include "trainer/text/word_vectors.h"

namespace trainer {
namespace {

template <class T>
using ByNamespace = std::map<std::string, T>;

template <class T>
T value_for(const ByNamespace<T>& values, const std::string& name, const T& fallback) {
  return values.contains(name) ? values.at(name) : fallback;
}

/// How the words of the data are chosen.
struct CountingRules {
  ByNamespace<int64_t> min_count;
  ByNamespace<int64_t> max_vocab_size;
  int64_t max_size_of_all = 0;
  std::vector<std::string> non_padded_namespaces = {"*labels", "*tags"};
  ByNamespace<std::string> pretrained_files;
  bool only_include_pretrained_words = false;
  ByNamespace<std::vector<std::string>> tokens_to_add;
  ByNamespace<int64_t> min_pretrained_embeddings;

  void describe(Fields& field) {
    field("min_count", min_count, "By namespace: words that occur less often map to the unknown token.");
    field
        .custom(
            "max_vocab_size", "For all namespaces, or by namespace: keeps only this many of the most frequent words.",
            [] { return schema::either(schema::plain("integer"), Codec<ByNamespace<int64_t>>::schema()); },
            [this](const Node& node) {
              node.value.is_number() ? read_scalar(node, max_size_of_all)
                                     : Codec<ByNamespace<int64_t>>::read(node, max_vocab_size);
            })
        .at_least(0);
    field("non_padded_namespaces", non_padded_namespaces,
          "The namespaces without padding and unknown tokens. A leading `*` matches any prefix.");
    field("pretrained_files", pretrained_files, "By namespace: word vectors, whose words are exempt from `min_count`.");
    field("only_include_pretrained_words", only_include_pretrained_words,
          "Keeps only the words that are in `pretrained_files`.");
    field("tokens_to_add", tokens_to_add, "By namespace: words to add after those of the data.");
    field("min_pretrained_embeddings", min_pretrained_embeddings,
          "By namespace: adds this many of the file's first words, or all for -1.");
  }

  void check_namespaces(const VocabularyCounter& counter, const Place& place) const {
    const std::vector<std::string> counted = counter.namespaces();
    const auto check = [&](const char* key, const std::vector<std::string>& names, Severity severity) {
      for (const std::string& name : names) {
        if (std::ranges::count(counted, name) > 0) continue;
        place.report(
            (place / key / name)
                .diagnose(Code::input_mismatch, fmt::format("no indexer fills the namespace `{}`", name), severity)
                .with_help(suggest(name, counted, "namespaces")));
      }
    };
    check("min_count", keys_of(min_count), Severity::error);
    check("max_vocab_size", keys_of(max_vocab_size), Severity::warning);
    check("pretrained_files", keys_of(pretrained_files), Severity::warning);
  }

  void extend(Vocabulary& vocabulary, const VocabularyCounter& counter, Reporter& reporter) const {
    vocabulary.add_unpadded(non_padded_namespaces);
    ByNamespace<std::vector<std::string>> extra = tokens_to_add;
    for (const std::string& name : counter.namespaces()) {
      const bool has_file = pretrained_files.contains(name);
      const auto in_file = has_file ? read_file(name, extra[name], reporter) : std::unordered_set<std::string>();
      auto words = counter.by_frequency(name);
      const auto most = static_cast<size_t>(value_for(max_vocab_size, name, max_size_of_all));
      if (most > 0 && most < words.size()) words.resize(most);
      vocabulary.add_namespace(name);
      for (const auto& [word, times] : words) {
        const bool frequent = times >= value_for<int64_t>(min_count, name, 1);
        const bool known = in_file.contains(word);
        if (has_file && only_include_pretrained_words ? frequent && known : frequent || known) {
          vocabulary.add(name, word);
        }
      }
    }
    for (const auto& [name, words] : extra) {
      for (const std::string& word : words) vocabulary.add(name, word);
    }
  }

  /// Returns the words of a namespace's file, and appends the first `min_pretrained_embeddings` to `first_words`.
  std::unordered_set<std::string> read_file(const std::string& name, std::vector<std::string>& first_words,
                                            Reporter& reporter) const {
    std::unordered_set<std::string> words;
    auto wanted = value_for<int64_t>(min_pretrained_embeddings, name, 0);
    for_each_word_vector(pretrained_files.at(name), reporter, [&](std::string_view word, std::string_view, int) {
      words.emplace(word);
      if (wanted != 0) first_words.emplace_back(word);
      if (wanted > 0) --wanted;
    });
    return words;
  }
};

Files vocabulary_files(const std::string& location, Reporter& reporter) {
  const Path path = cached_path(location, reporter);
  Files files;
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    for (const auto& entry : std::filesystem::directory_iterator(path)) {
      if (entry.path().extension() == ".txt") files[entry.path().filename()] = Blob::read(entry.path());
    }
  } else {
    files = unpack_all(location, Blob::read(path).view(), Code::invalid_archive);
    if (Files inner = files_under(files, "vocabulary"); !inner.empty()) files = std::move(inner);
  }
  if (!files.contains(Vocabulary::kPatternsFile)) {
    throw Error(Diagnostic(Code::unreadable_file, fmt::format("`{}` has no `{}`", location, Vocabulary::kPatternsFile))
                    .with_help("name a run's `vocabulary` folder, or a model archive"));
  }
  return files;
}

enum class Origin { nothing, files, transformer, transformers };

/// Starts from `kOrigin`, and adds the words of the data if `kCounts`.
template <Origin kOrigin, bool kCounts>
class VocabularyRecipe final : public VocabularySource {
 public:
  struct Options {
    CountingRules rules;
    Vocabulary::Marks marks;
    std::string directory;
    std::string model_name;
    std::string name_space = "tokens";
    ByNamespace<std::string> transformers;

    void describe(Fields& field) {
      if (kCounts) rules.describe(field);
      if (kOrigin == Origin::files) {
        field("directory", directory, "A `vocabulary` folder, or a model archive.").required();
      }
      if (kOrigin == Origin::transformers) {
        field("transformers", transformers, "By namespace: a `model_name`.").required();
      }
      if (kOrigin == Origin::transformer) {
        field("model_name", model_name, "A name on the Hugging Face hub, or a folder.").required();
        describe_revision(field);
        field("namespace", name_space, "The namespace for the model's word pieces.");
        field.ignored("oov_token", "a pretrained tokenizer has its own");
      } else if (kCounts || kOrigin == Origin::files) {
        field("padding_token", marks.padding, "The padding token, which has id 0.");
        field("oov_token", marks.unknown, "The token for out-of-vocabulary words.");
      }
    }
  };

  explicit VocabularyRecipe(Options options) : options_(std::move(options)) {
    if (kOrigin == Origin::transformer) options_.transformers[options_.name_space] = options_.model_name;
  }

  [[nodiscard]] Vocabulary make(const VocabularyCounter& counter, PretrainedStore& pretrained) const override {
    Vocabulary vocabulary(options_.marks);
    if (kOrigin == Origin::files) {
      vocabulary = Vocabulary::from_files(vocabulary_files(options_.directory, pretrained.reporter()), options_.marks);
    } else if (kCounts) {
      vocabulary = Vocabulary(options_.marks, options_.rules.non_padded_namespaces);
    }
    for (const auto& [name, model] : options_.transformers) {
      vocabulary.add_pretrained(name, load_tokenizer(model, pretrained)->pieces());
    }
    if (kCounts) {
      options_.rules.check_namespaces(counter, place());
      options_.rules.extend(vocabulary, counter, pretrained.reporter());
    }
    return vocabulary;
  }

 private:
  Options options_;
};

}  // namespace

void register_vocabulary_sources(Registry& registry) {
  using enum Origin;
  registry.add<VocabularySource, VocabularyRecipe<nothing, true>>("from_instances",
                                                                  "The words of the data, most frequent first.");
  registry.add<VocabularySource, VocabularyRecipe<nothing, false>>("empty", "No words, for models that need none.");
  registry.add<VocabularySource, VocabularyRecipe<files, false>>("from_files", "A saved vocabulary.");
  registry.add<VocabularySource, VocabularyRecipe<files, true>>("extend",
                                                                "A saved vocabulary, and then the words of the data.");
  registry.add<VocabularySource, VocabularyRecipe<transformer, false>>("from_pretrained_transformer",
                                                                       "A pretrained model's word pieces.");
  registry.add<VocabularySource, VocabularyRecipe<transformers, true>>(
      "from_pretrained_transformer_and_instances", "Pretrained models' word pieces, and the words of the data.");
}

}  // namespace trainer
