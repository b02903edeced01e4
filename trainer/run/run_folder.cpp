#include "trainer/run/run_folder.h"

#include <fmt/format.h>

#include <thread>

#include "registry/regex.h"
#include "trainer/base/json_codec.h"
#include "trainer/io/text_file.h"

namespace trainer {
namespace {

namespace fs = std::filesystem;

constexpr int kRunFormatVersion = 1;
constexpr const char* kLockName = ".lock";

/// Nothing unless the folder is one of our runs.
std::optional<Json> read_run_meta(const Path& folder) {
  if (!file_exists(folder / "meta.json")) return std::nullopt;
  const Json meta = try_parse_json(Blob::read(folder / "meta.json").view());
  const bool ours = meta.is_object() && meta.value("format", Json()) == "trainer-run";
  return ours ? std::optional(meta) : std::nullopt;
}

std::vector<Path> entries_of(const Path& folder) {
  std::vector<Path> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename() != kLockName) entries.push_back(entry.path());
  }
  return entries;
}

[[noreturn]] void refuse_folder(const Path& folder, std::string_view state, std::string help) {
  throw Error(
      Diagnostic(Code::folder_in_use, fmt::format("`{}` {}", folder.string(), state)).with_help(std::move(help)));
}

}  // namespace

RunFolder::RunFolder(Path folder, Mode mode) : folder_(std::move(folder)) {
  if (mode == Mode::guest) return;
  create_folder(folder_);
  try {
    // A guest's logs, or the start of a run that was killed at once.
    static const Regex harmless(R"(^(out_worker\d+\.log|meta\.json\.\d+\.incomplete)$)");
    const auto is_harmless = [](const Path& entry) { return harmless.matches(entry.filename().string()); };
    if (!read_run_meta(folder_) && !std::ranges::all_of(entries_of(folder_), is_harmless)) {
      refuse_folder(folder_, "is not empty, and is not a run's folder",
                    "choose another folder; `--force` replaces only a run");
    }
    take_lock();
    make_room(mode);
  } catch (const fs::filesystem_error& error) {
    throw Error(Code::unwritable_file,
                fmt::format("cannot prepare `{}`: {}", error.path1().string(), error.code().message()));
  }
  if (!earlier_config_) write_meta(false);
}

void RunFolder::take_lock() {
  // The ranks of a job that has just been killed hold the lock until their memory is freed.
  for (int attempt = 0; attempt < 40; ++attempt) {
    if (std::optional<Descriptor> lock = try_lock(folder_ / kLockName)) {
      lock_ = std::move(*lock);
      return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  refuse_folder(folder_, "is in use by a job that is still running", "choose another folder");
}

void RunFolder::make_room(Mode mode) {
  const std::optional<Json> meta = read_run_meta(folder_);
  if (!meta) return;
  const bool started = meta->value("started", Json()) != false;
  if (mode == Mode::recover && started) {
    if (meta->value("format_version", Json()) > kRunFormatVersion) {
      refuse_folder(folder_, "has a format that is newer than this program", "use a newer trainer");
    }
    const Path config = folder_ / "config.json";
    earlier_config_.emplace(parse_json_object(Blob::read(config).view(), Code::invalid_checkpoint, config));
    return;
  }
  if (mode != Mode::force && (started || file_exists(replaced_run()))) {
    refuse_folder(folder_, "already holds a run",
                  started ? "resume with `--recover`, replace the run with `--force`, or choose another folder"
                          : "it is in `replaced-run`; move it out of there, or replace it with `--force`");
  }
  if (!started) {
    static const Regex written_before_step_1(
        R"(^(config\.json|vocabulary|diagnostics\.jsonl|report\.html|out(_worker\d+)?\.log)$)");
    for (const Path& entry : entries_of(folder_)) {
      if (written_before_step_1.matches(entry.filename().string())) fs::remove_all(entry);
    }
    return;
  }

  fs::remove_all(replaced_run());
  const std::vector<Path> entries = entries_of(folder_);
  create_folder(replaced_run());
  for (const Path& entry : entries) fs::rename(entry, replaced_run() / entry.filename());
}

void RunFolder::write_meta(bool started) const {
  write_json(folder_ / "meta.json",
             {{"format", "trainer-run"}, {"format_version", kRunFormatVersion}, {"started", started}});
}

Path RunFolder::epoch_metrics(int64_t epoch) const { return folder_ / fmt::format("metrics_epoch_{}.json", epoch); }

void RunFolder::write_config(const Json& config) const { write_json(folder_ / "config.json", config); }

void RunFolder::write_vocabulary(const Vocabulary& vocabulary) const {
  for (const auto& [name, content] : vocabulary.to_files()) write_file(folder_ / "vocabulary" / name, content.view());
}

void RunFolder::discard_partial_files() const {
  std::error_code ignored;
  for (const Path& folder : {folder_, folder_ / "checkpoints"}) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
      if (entry.path().extension() == ".incomplete") fs::remove(entry.path(), ignored);
    }
  }
}

void RunFolder::mark_started(const Json& config) const {
  write_config(config);
  write_meta(true);
  std::error_code ignored;  // What cannot be deleted harms nothing.
  fs::remove_all(replaced_run(), ignored);
}

}  // namespace trainer
