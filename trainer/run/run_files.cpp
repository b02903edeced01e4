#include "trainer/run/run_files.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "registry/regex.h"
#include "trainer/base/json_codec.h"
#include "trainer/base/wording.h"
#include "trainer/experiment/archive.h"

namespace trainer {
namespace {

struct RunSubfolder {
  const char* path;
  const char* names;  ///< A regex.
};

/// Inner folders come before outer ones.
constexpr auto kRunSubfolders = std::to_array<RunSubfolder>({
    {"checkpoints/epochs", R"(\d+\.cbor)"},
    {"checkpoints", R"(e\d+_b\d+(\.best|\.damaged)?\.safetensors)"},
    {"log/train", R"(events\.out\.tfevents\.\d+\.\d+\.\d+)"},
    {"log/validation", R"(events\.out\.tfevents\.\d+\.\d+\.\d+)"},
    {"log", "(?!)"},
    {"vocabulary", R"(.*\.txt)"},
    {"", R"((meta|config|metrics(_epoch_\d+)?)\.json|best\.safetensors|model\.tar\.gz|report\.html|)"
         R"(out(_worker\d+)?\.log|diagnostics\.jsonl)"},
});

/// The names in `vocabulary/`. A folder of the first release does not list them, but its archive does.
std::optional<std::vector<std::string>> vocabulary_names(const Path& folder) {
  const Json meta = read_run_meta(folder).value_or(Json::object());
  if (meta.contains("vocabulary")) return meta.at("vocabulary").get<std::vector<std::string>>();
  try {
    return keys_of(Archive::read(folder).vocabulary);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Relative to `folder`: the run's files, including the `.incomplete` ones, or only the latter.
std::vector<Path> run_files(const Path& folder, bool only_partial = false) {
  const auto vocabulary = only_partial ? std::nullopt : vocabulary_names(folder);
  std::vector<Path> files;
  for (const auto& [path, names] : kRunSubfolders) {
    const Regex pattern(fmt::format(R"(^({})(\.(\d+|link)\.incomplete){}\z)", names, only_partial ? "" : "?"));
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(folder / path, absent)) {
      const std::string name = entry.path().filename();
      const std::vector<std::string> match = pattern.captures(name);
      if (match.empty()) continue;
      if (Path(path) == "vocabulary" && vocabulary && std::ranges::count(*vocabulary, match[1]) == 0) continue;
      files.push_back(Path(path) / name);
    }
  }
  return files;
}

/// `rmdir` removes neither a folder that is not empty, nor a symbolic link to a folder.
void remove_empty_subfolders(const Path& folder) {
  for (const RunSubfolder& subfolder : kRunSubfolders) rmdir((folder / subfolder.path).c_str());
}

void move_file(const Path& from, const Path& to) {
  create_folder(to.parent_path());
  std::error_code failure;
  std::filesystem::rename(from, to, failure);
  if (failure == std::errc::cross_device_link) {  // `checkpoints` may be a link to other storage.
    write_file(to, Blob::read(from).view());
    std::filesystem::remove(from, failure);
  }
  if (failure) {
    throw Error(Code::unwritable_file, fmt::format("cannot move `{}`: {}", from.string(), failure.message()));
  }
}

}  // namespace

std::optional<Json> read_run_meta(const Path& folder) {
  if (!file_exists(folder / "meta.json")) return std::nullopt;
  const Json meta = try_parse_json(Blob::read(folder / "meta.json").view());
  if (!meta.is_object() || meta.value("format", Json()) != "trainer-run") return std::nullopt;
  for (const auto& [key, empty] : {std::pair("vocabulary", Json::array()), std::pair("commits", Json::object())}) {
    const Json names = meta.value(key, empty);
    if (names.type() == empty.type() && std::ranges::all_of(names, &Json::is_string)) continue;
    throw Error(Diagnostic(Code::invalid_checkpoint, fmt::format("`{}` is malformed", key)).in(folder / "meta.json"));
  }
  return std::optional<Json>(std::in_place, meta);
}

void move_run(const Path& from, const Path& to, MetaMoves order) {
  std::vector<Path> files = run_files(from);
  std::ranges::partition(files, [&](const Path& file) { return (file == "meta.json") == (order == MetaMoves::first); });
  for (const Path& file : files) move_file(from / file, to / file);
  remove_empty_subfolders(from);
}

void delete_run(const Path& folder) {
  std::vector<Path> files = run_files(folder);
  std::ranges::partition(files, [](const Path& file) { return file != "meta.json"; });
  std::error_code ignored;  // A file that cannot be deleted does no harm.
  for (const Path& file : files) std::filesystem::remove(folder / file, ignored);
  remove_empty_subfolders(folder);
}

void delete_partial_files(const Path& folder) {
  std::error_code ignored;
  for (const Path& file : run_files(folder, /*only_partial=*/true)) std::filesystem::remove(folder / file, ignored);
}

}  // namespace trainer
