#include "trainer/run/epoch_log.h"

#include <fmt/format.h>

#include <span>

#include "trainer/base/diagnostic.h"
#include "trainer/base/json_codec.h"
#include "trainer/io/hash.h"

namespace trainer {
namespace {

constexpr size_t kEpochsInFile = 100;

Path epochs_file(const Path& checkpoints, size_t index) {
  return checkpoints / "epochs" / fmt::format("{}.cbor", index);
}

Json entries_as_json(std::span<const EpochLog::Entry> entries) {
  Json list = Json::array();
  for (const auto& [batches, score] : entries) list.push_back(Json::array({batches, score ? Json(*score) : Json()}));
  return list;
}

}  // namespace

Json EpochLog::save(const Path& checkpoints) {
  const auto unsaved = [&] { return std::span(entries_).subspan(files_ * kEpochsInFile); };
  for (; unsaved().size() >= kEpochsInFile; ++files_) {
    const std::vector<uint8_t> bytes = to_cbor(entries_as_json(unsaved().first(kEpochsInFile)));
    write_file(epochs_file(checkpoints, files_), bytes_of(bytes));
    checksum_ = checksum(bytes_of(bytes), checksum_);
  }
  return {{"files", files_}, {"checksum", checksum_}, {"latest", entries_as_json(unsaved())}};
}

Json EpochLog::load(const Json& part, const Path& checkpoints) {
  std::vector<Blob> files;
  uint32_t sum = 0;
  while (files.size() < part.at("files") && file_exists(epochs_file(checkpoints, files.size()))) {
    files.push_back(Blob::read(epochs_file(checkpoints, files.size())));
    sum = checksum(files.back().view(), sum);
  }
  if (files.size() != part.at("files") || sum != part.at("checksum")) {
    throw Error(Diagnostic(Code::invalid_checkpoint, "the record of the earlier epochs is damaged or incomplete")
                    .in(checkpoints / "epochs")
                    .with_help("restore its files, or start again with `--force`"));
  }
  Json entries = Json::array();
  for (const Blob& file : files) {
    for (Json& entry : from_cbor({reinterpret_cast<const uint8_t*>(file.view().data()), file.view().size()})) {
      entries.push_back(std::move(entry));
    }
  }
  entries.insert(entries.end(), part.at("latest").begin(), part.at("latest").end());
  return entries;
}

void EpochLog::restore(const Json& entries) {
  for (const Json& entry : entries) {
    add({entry.at(0), entry.at(1).is_null() ? std::nullopt : std::optional(entry.at(1).get<double>())});
  }
}

}  // namespace trainer
