#include "trainer/run/data_fingerprint.h"

#include <fmt/format.h>

#include "trainer/base/stable_hash.h"
#include "trainer/base/wording.h"
#include "trainer/io/hash.h"

namespace trainer {
namespace {

constexpr std::string_view kVocabulary = "vocabulary";

std::map<std::string, const BatchSource*> sources_of(const Datasets& data) {
  std::map<std::string, const BatchSource*> sources = {{"training", data.train.get()}};
  if (data.validation) sources["validation"] = data.validation.get();
  if (data.test) sources["test"] = data.test.get();
  return sources;
}

std::string subject_of(const std::string& key) {
  const size_t slash = key.find('/');
  if (slash == std::string::npos) return fmt::format("the {} data", key);
  const std::string owner = key.substr(0, slash);
  return fmt::format("the {}{}'s `{}`", owner, owner == kVocabulary ? "" : " data", key.substr(slash + 1));
}

std::string description_of(const std::string& key, const Json& entry) {
  if (entry.is_null()) return "absent";
  const int64_t size = entry.at("size");
  std::string amount = key.starts_with(kVocabulary) ? counted(size, "entry", "entries") : counted(size, "row");
  if (!entry.contains("hash")) return amount;
  return fmt::format("{} with the hash {:016x}", amount, entry.at("hash").get<uint64_t>());
}

using ColumnIterator = std::map<std::string, Dataset::Column>::const_iterator;

/// Version 1 has one hash for all columns of a data set, over their bytes in memory. Returns whether extending `hash`
/// with the columns from `next` on gives `wanted`, with up to `newer` of them skipped as added by later releases.
bool reaches_hash(ColumnIterator next, ColumnIterator end, uint64_t hash, uint64_t wanted, int newer) {
  if (next == end) return hash == wanted;
  const Dataset::Column& column = next->second;
  uint64_t longer = stable_hash(bytes_of(column.offsets), stable_hash(bytes_of(column.values), hash));
  if (column.parts) longer = stable_hash(bytes_of(column.parts->values), longer);
  for (const std::string& text : column.strings.strings()) longer = stable_hash(text, longer);
  ++next;
  return reaches_hash(next, end, longer, wanted, newer) ||
         (newer > 0 && reaches_hash(next, end, hash, wanted, newer - 1));
}

bool has_version_1_hash(const BatchSource* source, uint64_t hash) {
  constexpr int kMaxNewColumns = 3;
  const auto* dataset = dynamic_cast<const Dataset*>(source);
  return dataset != nullptr &&
         reaches_hash(dataset->columns().begin(), dataset->columns().end(), stable_hash(""), hash, kMaxNewColumns);
}

/// Version 1 stores its entries as prose. A data set's hash is kept only if the data does not match it.
Json from_version_1(const Json& stored, const Datasets& data) {
  static const Regex name(R"((?s)^the (?:vocabulary's `(.*)`|(\w+) data)$)");
  static const Regex value(R"(^(\d+) \w+ with the hash ([0-9a-f]{16})$)");
  std::map<std::string, const BatchSource*> sources = sources_of(data);
  Json entries = Json::object();
  for (const auto& [subject, description] : stored.items()) {
    const std::vector<std::string> names = name.captures(subject);
    const std::vector<std::string> numbers = value.captures(description.get<std::string>());
    const std::string& set = names.at(2);
    const uint64_t hash = std::stoull(numbers.at(2), nullptr, 16);
    Json& entry = entries[set.empty() ? fmt::format("{}/{}", kVocabulary, names.at(1)) : set];
    entry["size"] = std::stoll(numbers.at(1));
    if (set.empty() || !has_version_1_hash(sources[set], hash)) entry["hash"] = hash;
  }
  return entries;
}

}  // namespace

Json data_fingerprint(const Datasets& data) {
  Json entries = Json::object();
  for (const std::string& name : data.vocabulary.namespaces()) {
    entries[fmt::format("{}/{}", kVocabulary, name)] = {{"size", data.vocabulary.size(name)},
                                                        {"hash", stable_hash(join(data.vocabulary.words(name), "\n"))}};
  }
  for (const auto& [set, source] : sources_of(data)) {
    entries[set] = {{"size", source->size()}};
    for (const auto& [column, hash] : source->checksums()) {
      entries[fmt::format("{}/{}", set, column)] = {{"size", source->size()}, {"hash", hash}};
    }
  }
  return entries;
}

std::map<std::string, std::string> describe_fingerprint(const Json& fingerprint) {
  std::map<std::string, std::string> descriptions;
  for (const auto& [key, entry] : fingerprint.items()) descriptions[subject_of(key)] = description_of(key, entry);
  return descriptions;
}

std::vector<std::string> data_changes(const Json& stored, int format_version, const Datasets& data) {
  const Json before = format_version == 1 ? from_version_1(stored, data) : stored;
  const Json now = data_fingerprint(data);
  std::vector<std::string> changes;
  for (const auto& [key, was] : before.items()) {
    const Json is = now.value(key, Json());
    if (was == is) continue;
    const std::string owner = key.substr(0, key.find('/'));
    // A data set's changed row count is reported once, and not again for each column.
    if (owner != key && before.value(owner, Json()) != now.value(owner, Json())) continue;
    if (!is.is_null() && was.at("size") == is.at("size")) {
      changes.push_back(subject_of(key) + " has the same size, but different content");
    } else {
      const auto amount = [&](const Json& entry) {
        return description_of(key, entry.is_null() ? entry : Json{{"size", entry.at("size")}});
      };
      changes.push_back(fmt::format("{} was {}, and is now {}", subject_of(key), amount(was), amount(is)));
    }
  }
  return changes;
}

}  // namespace trainer
