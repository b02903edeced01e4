#include "trainer/data/reader.h"

#include <fmt/format.h>

#include "trainer/base/wording.h"
#include "trainer/io/json_rows.h"
#include "trainer/io/location.h"
#include "trainer/text/unicode.h"

namespace trainer {
namespace {

/// Thrown to end a reader's loop, so that no reader has to handle `max_instances`.
struct EnoughInstances : std::exception {};

}  // namespace

void Reading::add(int line, const std::function<Instance()>& make) {
  Instance instance;
  at_line(dataset_.file(), line, [&] { instance = make(); });
  if (instance.was_cut) cut_.add(line);
  sink_ != nullptr ? sink_->on_row(instance, line, std::exchange(input_, {})) : dataset_.add(instance, line);
  if (keeps_texts_) dataset_.add_text(std::exchange(text_, {}));
  ++rows_;
  for (const auto& [what, tally] : std::exchange(skipped_since_last_row_, {})) {
    skipped_.try_emplace(what, Tally{0, tally.first_line}).first->second.count += tally.count;
  }
  if (!predicting() && rows_ == limit_) throw EnoughInstances();
}

void Reading::set_header(const std::vector<std::string>& names) const {
  if (sink_ != nullptr) sink_->on_header(names);
}

void Reading::set_text(std::string_view text) {
  constexpr size_t kMostCharacters = 400;
  if (!keeps_texts_) return;
  const std::u32string characters = unicode::decode(text);
  text_ = unicode::encode(characters.substr(0, kMostCharacters)) + (characters.size() > kMostCharacters ? "..." : "");
}

void Reading::skip(int line, const std::string& reason) { skipped_[{"row", reason}].add(line); }

void Reading::skip_between_rows(int line, const std::string& noun, const std::string& reason) {
  if (rows_ > 0) skipped_since_last_row_[{noun, reason}].add(line);
}

void Reading::doubt(int line, const std::string& reason) { doubted_[reason].add(line); }

void Reading::fail(int line, const std::string& message, const std::string& help) const {
  throw Error(Diagnostic(Code::invalid_data, message).in(dataset_.file(), line).with_help(help));
}

TextFile Reading::open(const std::string& location) const { return open_text(location, reporter_).read_all(); }

void Reading::report_tallies() const {
  const auto note = [&](Code code, const Tally& tally, const std::string& message) {
    Diagnostic diagnostic(code, message, code == Code::invalid_data ? Severity::warning : Severity::note);
    if (tally.count > 1) diagnostic.with_note("this is the first of them");
    reporter_.diagnose(diagnostic.in(dataset_.file(), tally.first_line));
  };
  if (cut_.count > 0) {
    note(Code::truncated_text, cut_,
         fmt::format("the length limit truncates {} of {}", cut_.count, counted(rows_, "text")));
  }
  for (const auto& [what, tally] : skipped_) {
    note(Code::skipped_rows, tally,
         fmt::format("the reader skips {} {}", counted(tally.count, what.first), what.second));
  }
  for (const auto& [reason, tally] : doubted_) {
    note(Code::invalid_data, tally, fmt::format("the reader keeps {} {}", counted(tally.count, "row"), reason));
  }
}

void DatasetReader::CommonOptions::describe(Fields& field) {
  field("max_instances", max_instances, "Reads at most this many instances of a file. Prediction reads all.")
      .at_least(1);
  field.custom("encoding",
               "The encoding of files without a byte-order mark, such as `windows-1252`. By default, UTF-8.",
               &Codec<std::optional<std::string>>::schema, [this](const Node& node) {
                 Codec<std::optional<std::string>>::read(node, encoding);
                 if (!encoding || !node.place.is_valid() || is_known_encoding(*encoding)) return;
                 node.place.report(
                     node.place.diagnose(Code::out_of_range, fmt::format("there is no encoding `{}`", *encoding))
                         .with_help("use a name from `iconv -l`, such as 'utf-8', 'latin1', 'windows-1252' or 'gbk'"));
               });
  field.ignored("lazy", "data is read once, and stored in four bytes per token",
                "remove it; to read less data, use `max_instances`");
  for (const char* key : {"manual_distributed_sharding", "manual_multiprocess_sharding"}) {
    field.ignored(key, "the ranks divide the batches among them, not the files");
  }
}

Dataset DatasetReader::read(const TextFile& file, Purpose purpose, Reporter& reporter) const {
  TextStream stream(file);
  return read_stream(stream, purpose, reporter, Vocabulary(), /*keeps_texts=*/false);
}

Dataset DatasetReader::read_location(const std::string& location, Purpose purpose, Reporter& reporter,
                                     const Vocabulary& known_words, bool keeps_texts) const {
  TextStream stream = open_text(location, reporter, common_.encoding);
  return read_stream(stream, purpose, reporter, known_words, keeps_texts);
}

void DatasetReader::stream_instances(TextStream& stream, Reporter& reporter, const Vocabulary& known_words,
                                     const InstanceSink& sink) const {
  Reading reading(stream.name(), Purpose::prediction, std::nullopt, reporter, known_words);
  reading.sink_ = &sink;
  parse_stream(stream, reading);
  reading.report_tallies();
}

void DatasetReader::parse_stream(TextStream& stream, Reading& reading) const { parse(stream.read_all(), reading); }

Dataset DatasetReader::read_stream(TextStream& stream, Purpose purpose, Reporter& reporter,
                                   const Vocabulary& known_words, bool keeps_texts) const {
  Reading reading(stream.name(), purpose, common_.max_instances, reporter, known_words);
  reading.keeps_texts_ = keeps_texts;
  if (looks_like_json(stream)) reading.dataset_.mark_as_json();
  try {
    parse_stream(stream, reading);
  } catch (const EnoughInstances&) {  // NOLINT(bugprone-empty-catch): it only ends the loop.
  }
  reading.report_tallies();
  reading.dataset_.match_number_labels(known_words);
  return std::move(reading.dataset_);
}

}  // namespace trainer
