#include "trainer/data/reader.h"

#include <fmt/format.h>

#include "trainer/base/wording.h"
#include "trainer/io/location.h"

namespace trainer {
namespace {

/// Thrown to end a reader's loop, so that no reader has to handle `max_instances`.
struct EnoughInstances : std::exception {};

}  // namespace

void Reading::add(int line, const std::function<Instance()>& make) {
  at_line(dataset_.file(), line, [&] {
    const Instance instance = make();
    if (instance.was_cut) cut_.add(line);
    dataset_.add(instance, line);
  });
  if (!predicting() && std::ssize(dataset_) == limit_) throw EnoughInstances();
}

void Reading::skip(int line, const std::string& reason) { skipped_[reason].add(line); }

void Reading::doubt(int line, const std::string& reason) { doubted_[reason].add(line); }

void Reading::fail(int line, const std::string& message, const std::string& help) const {
  throw Error(Diagnostic(Code::invalid_data, message).in(dataset_.file(), line).with_help(help));
}

TextFile Reading::open(const std::string& location) const { return read_text(location, reporter_); }

void Reading::report_tallies() const {
  const auto note = [&](Code code, const Tally& tally, const std::string& message) {
    Diagnostic diagnostic(code, message, code == Code::invalid_data ? Severity::warning : Severity::note);
    if (tally.count > 1) diagnostic.with_note("this is the first of them");
    reporter_.diagnose(diagnostic.in(dataset_.file(), tally.first_line));
  };
  if (cut_.count > 0) {
    note(Code::truncated_text, cut_,
         fmt::format("the length limit truncates {} of {}", cut_.count, counted(std::ssize(dataset_), "text")));
  }
  for (const auto& [reason, tally] : skipped_) {
    note(Code::skipped_rows, tally, fmt::format("the reader skips {} {}", counted(tally.count, "row"), reason));
  }
  for (const auto& [reason, tally] : doubted_) {
    note(Code::invalid_data, tally, fmt::format("the reader keeps {} {}", counted(tally.count, "row"), reason));
  }
}

void DatasetReader::CommonOptions::describe(Fields& field) {
  field("max_instances", max_instances, "Reads only this many instances of a file, except to predict.").at_least(1);
  field.ignored("lazy", "data is read once, and kept in four bytes a token", "remove it; `max_instances` reads less");
  for (const char* key : {"manual_distributed_sharding", "manual_multiprocess_sharding"}) {
    field.ignored(key, "the ranks divide the batches among them, not the files");
  }
}

Dataset DatasetReader::read(const TextFile& file, Purpose purpose, Reporter& reporter) const {
  Reading reading(file.name, purpose, limit_, reporter);
  try {
    parse(file, reading);
  } catch (const EnoughInstances&) {  // NOLINT(bugprone-empty-catch): it is no failure.
  }
  reading.report_tallies();
  return std::move(reading.dataset_);
}

}  // namespace trainer
