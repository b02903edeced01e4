// Readers of multiple-choice questions. They give the list of texts "alternatives", and "correct_alternative".

#include <fmt/format.h>

#include <cstring>

#include "trainer/base/wording.h"
#include "trainer/data/readers/stream_reader.h"
#include "trainer/data/readers/table.h"
#include "trainer/data/transformer_indexer.h"
#include "trainer/io/revision.h"
#include "trainer/text/transformer_tokenizer.h"

namespace trainer {
namespace {

struct Question {
  std::string stem;
  std::vector<std::string> alternatives;
  std::string answer = {};  ///< The index of the correct alternative.
};

using QuestionSink = std::function<void(const Question&, int line)>;
using QuestionFormat = void (*)(TextStream&, Reading&, const QuestionSink&);

/// Visits the rows in the data set's own form. Those in the form of AllenNLP's predictor go straight to `add`.
void for_each_question_row(TextStream& stream, Reading& reading, const QuestionSink& add,
                           const std::function<void(const Json&, int)>& visit) {
  for_each_json_row(stream, reading, [&](const Json& row, int line) {
    if (reading.predicting() && row.contains("alternatives")) {
      add({json_value(row, {{"prefix"}}), json_strings(row, "alternatives")}, line);
    } else {
      visit(row, line);
    }
  });
}

class ChoiceReader final : public StreamReader {
 public:
  struct Options {
    std::string model_name = "roberta-large";
    int64_t length_limit = 512;

    void describe(Fields& field) {
      field("transformer_model_name", model_name, "A name on the Hugging Face hub, or a folder.").not_empty();
      describe_revision(field);
      field("length_limit", length_limit,
            "The most word pieces in a question with one alternative. The question is truncated first.")
          .at_least(5);
    }
  };

  ChoiceReader(const Options& options, PretrainedStore& pretrained, QuestionFormat format)
      : format_(format),
        tokenizer_({options.model_name}, pretrained),
        max_pieces_(static_cast<size_t>(options.length_limit) - tokenizer_.special_tokens_in_pair()) {
    indexers_["tokens"] =
        std::make_shared<TransformerIndexer>(TransformerIndexer::Options{options.model_name}, pretrained);
  }

 protected:
  void parse_stream(TextStream& stream, Reading& reading) const override {
    format_(stream, reading, [&](const Question& question, int line) {
      if (trimmed(question.stem).empty()) reading.doubt(line, "with an empty text");
      reading.add(line, [&] { return instance_of(question, reading.predicting()); });
    });
  }

 private:
  [[nodiscard]] Instance instance_of(const Question& question, bool predicting) const {
    if (question.alternatives.empty()) throw Error(Code::invalid_data, "the question has no alternatives");
    const Tokens full_stem = tokenizer_.tokenize_bare(question.stem);
    Instance instance;
    std::vector<Tokens> pairs;
    for (const std::string& text : question.alternatives) {
      Tokens stem = full_stem;
      Tokens alternative = tokenizer_.tokenize_bare(text);
      instance.was_cut = instance.was_cut || stem.size() + alternative.size() > max_pieces_;
      truncate(alternative, max_pieces_);
      truncate(stem, max_pieces_ - alternative.size());
      pairs.push_back(tokenizer_.join(stem, alternative));
    }
    instance.add_texts("alternatives", pairs, indexers_);
    if (!predicting) {
      instance.features["correct_alternative"] =
          Numbers{{label_number(question.answer, static_cast<int32_t>(pairs.size()) - 1)}};
    }
    return instance;
  }

  QuestionFormat format_;
  TransformerTokenizer tokenizer_;
  size_t max_pieces_;
  TokenIndexers indexers_;
};

/// `X-labels.lst`, for `X.jsonl`.
std::string piqa_label_file(std::string name, const Reading& reading) {
  const size_t suffix = name.rfind(".jsonl");
  if (suffix == std::string::npos) {
    reading.fail(0, "the file name must contain `.jsonl`, since the name of the label file is derived from it");
  }
  return name.replace(suffix, std::strlen(".jsonl"), "-labels.lst");
}

std::vector<std::string> piqa_labels(const TextFile& list) {
  std::vector<std::string> labels;
  list.for_each_line([&](std::string_view text, int line) {
    if (trimmed(text).empty()) return;
    at_line(list.name, line, [&] { labels.push_back(std::to_string(label_number(trimmed(text), 1))); });
  });
  return labels;
}

void read_piqa(TextStream& stream, Reading& reading, const QuestionSink& add) {
  const TextFile list = reading.predicting() ? TextFile() : reading.open(piqa_label_file(stream.name(), reading));
  const std::vector<std::string> labels = piqa_labels(list);
  size_t questions = 0;
  for_each_question_row(stream, reading, add, [&](const Json& row, int line) {
    Question question{json_value(row, {{"goal"}}), json_values(row, {{{"sol1"}}, {{"sol2"}}})};
    if (questions < labels.size()) question.answer = labels[questions];
    if (questions++ < labels.size() || reading.predicting()) add(question, line);
  });
  if (reading.predicting() || questions == labels.size()) return;
  reading.fail(0, fmt::format("the file has {}, but `{}` has {}", counted(static_cast<int64_t>(questions), "question"),
                              list.name, counted(std::ssize(labels), "label")));
}

void read_swag(TextStream& stream, Reading& reading, const QuestionSink& add) {
  std::vector<RecordKey> keys = {{{"startphrase"}}, {{"ending0"}}, {{"ending1"}}, {{"ending2"}}, {{"ending3"}}};
  if (!reading.predicting()) keys.push_back({{"label"}, "", true});
  const RecordSink convert = [&](const std::vector<std::string>& values, int line) {
    add({values[0], {values.begin() + 1, values.begin() + 5}, values.back()}, line);
  };
  if (reading.predicting() && looks_like_json(stream)) {
    for_each_question_row(stream, reading, add,
                          [&](const Json& row, int line) { convert(json_values(row, keys), line); });
  } else {
    read_table(stream, keys, {}, reading, convert);
  }
}

void read_commonsenseqa(TextStream& stream, Reading& reading, const QuestionSink& add) {
  for_each_question_row(stream, reading, add, [&](const Json& row, int line) {
    const Json body = row.value("question", Json());
    if (!body.is_object() || !body.value("choices", Json()).is_array()) {
      reading.fail(line, "`question` must be an object with `stem` and a list of `choices`");
    }
    Question question{json_value(body, {{"stem"}}), {}};
    const std::string key = reading.predicting() ? "" : json_value(row, {{"answerKey"}, "", true});
    for (const Json& choice : body.at("choices")) {
      if (question.answer.empty() && json_value(choice, {{"label"}, "", true}) == key) {
        question.answer = std::to_string(question.alternatives.size());
      }
      question.alternatives.push_back(json_value(choice, {{"text"}}));
    }
    if (!key.empty() && question.answer.empty()) reading.fail(line, fmt::format("no choice has the label `{}`", key));
    add(question, line);
  });
}

}  // namespace

void register_choice_readers(Registry& registry) {
  const auto add = [&](const char* name, const char* doc, QuestionFormat format) {
    registry.add_made<DatasetReader, ChoiceReader::Options>(
        name, doc, [format](const ChoiceReader::Options& options, PretrainedStore& pretrained) {
          return std::make_shared<ChoiceReader>(options, pretrained, format);
        });
  };
  add("piqa", "`X.jsonl` with `goal`, `sol1` and `sol2`, and `X-labels.lst` with 0 or 1 on each line.", read_piqa);
  add("swag", "A CSV file with `startphrase`, `ending0` to `ending3`, and `label`.", read_swag);
  add("commonsenseqa", "JSON lines with `question.stem`, `question.choices` and `answerKey`.", read_commonsenseqa);
}

}  // namespace trainer
