#include "trainer/run/run_folder.h"

#include <fmt/format.h>

#include <thread>

#include "registry/regex.h"
#include "trainer/base/wording.h"
#include "trainer/io/text_file.h"
#include "trainer/run/run_files.h"

namespace trainer {
namespace {

constexpr int kRunFormatVersion = 1;
constexpr const char* kLockName = ".lock";
constexpr const char* kReplaced = "replaced-run";
constexpr const char* kReplacing = "replacing-run";

[[noreturn]] void refuse_folder(const Path& folder, std::string_view state, std::string help) {
  throw Error(
      Diagnostic(Code::folder_in_use, fmt::format("`{}` {}", folder.string(), state)).with_help(std::move(help)));
}

bool holds_run(const Path& folder) { return read_run_meta(folder).has_value(); }

bool holds_started_run(const Path& folder) {
  const std::optional<Json> meta = read_run_meta(folder);
  return meta && meta->value("started", Json()) != false;
}

Json config_to_recover(const Path& folder) {
  if (read_run_meta(folder).value().value("format_version", Json()) > kRunFormatVersion) {
    refuse_folder(folder, "has a format that is newer than this program", "use a newer trainer");
  }
  const Path config = folder / "config.json";
  return parse_json_object(Blob::read(config).view(), Code::invalid_checkpoint, config);
}

// A replacement that was interrupted may be replaced in turn, so the old runs form a stack.

void set_aside(const Path& folder) {
  if (holds_run(folder / kReplaced)) set_aside(folder / kReplaced);
  move_run(folder, folder / kReplaced, MetaMoves::first);
}

void put_back(const Path& folder) {
  move_run(folder / kReplaced, folder, MetaMoves::last);
  if (holds_run(folder / kReplaced / kReplaced)) put_back(folder / kReplaced);
}

void delete_replaced(const Path& folder) {
  if (!holds_run(folder / kReplaced)) return;
  delete_replaced(folder / kReplaced);
  delete_run(folder / kReplaced);
}

}  // namespace

RunFolder::RunFolder(Path folder, Mode mode, const std::function<bool(const Json&)>& may_resume)
    : root_(std::move(folder)), folder_(root_) {
  if (mode == Mode::guest) return;
  create_folder(root_);
  check_is_ours();
  take_lock();
  if (holds_run(root_) && !holds_started_run(root_)) delete_run(root_);
  // A replacement was killed before its first step.
  if (!holds_run(root_) && holds_run(root_ / kReplaced)) put_back(root_);
  if (holds_started_run(root_)) resume_or_replace(mode, may_resume);
  if (!earlier_config_) update_meta({{"started", false}, {"vocabulary", Json::array()}});
}

void RunFolder::check_is_ours() const {
  if (holds_run(root_) || holds_run(root_ / kReplaced)) return;
  // Another node's logs, or the remains of a run that was killed as it started.
  static const Regex harmless(R"(^(\.lock|out_worker\d+\.log|meta\.json\.\d+\.incomplete)$)");
  std::error_code failure;
  for (const auto& entry : std::filesystem::directory_iterator(root_, failure)) {
    if (harmless.matches(entry.path().filename().string())) continue;
    refuse_folder(root_, "is not empty, and is not a run's folder",
                  "choose another folder; `--force` replaces only a run");
  }
  if (failure) {
    throw Error(Code::unwritable_file, fmt::format("cannot prepare `{}`: {}", root_.string(), failure.message()));
  }
}

void RunFolder::take_lock() {
  // The ranks of a job that has just been killed hold the lock until their memory is freed.
  for (int attempt = 0; attempt < 40; ++attempt) {
    if (std::optional<Descriptor> lock = try_lock(root_ / kLockName)) {
      lock_ = std::move(*lock);
      return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  refuse_folder(root_, "is in use by a job that is still running", "choose another folder");
}

void RunFolder::resume_or_replace(Mode mode, const std::function<bool(const Json&)>& may_resume) {
  if (mode == Mode::fresh) {
    refuse_folder(root_, "already holds a run",
                  "resume with `--recover`, replace the run with `--force`, or choose another folder");
  }
  const Path replacement = root_ / kReplacing;
  const bool resumes_replacement = mode != Mode::force && may_resume && holds_started_run(replacement) &&
                                   file_exists(replacement / "checkpoints") &&
                                   may_resume(config_to_recover(replacement));
  const bool replaces = mode == Mode::force || (mode == Mode::force_restart && holds_run(replacement));
  if (resumes_replacement || replaces) folder_ = replacement;
  if (resumes_replacement || !replaces) {
    earlier_config_.emplace(config_to_recover(folder_));
  } else if (holds_run(replacement)) {
    delete_run(replacement);
  }
}

std::optional<Path> RunFolder::take_over() {
  if (folder_ == root_) return std::nullopt;
  set_aside(root_);
  move_run(folder_, root_, MetaMoves::first);
  folder_ = root_;
  has_taken_over_ = true;
  return root_ / kReplaced;
}

void RunFolder::undo_take_over() {
  if (!std::exchange(has_taken_over_, false)) return;
  folder_ = root_ / kReplacing;
  move_run(root_, folder_, MetaMoves::last);
  put_back(root_);
}

void RunFolder::update_meta(const Json& changes) const {
  Json meta = read_run_meta(folder_).value_or(Json{{"format", "trainer-run"}, {"format_version", kRunFormatVersion}});
  meta.update(changes);
  write_json(folder_ / "meta.json", meta);
}

Path RunFolder::epoch_metrics(int64_t epoch) const { return folder_ / fmt::format("metrics_epoch_{}.json", epoch); }

bool RunFolder::has_started() const { return holds_started_run(folder_); }

std::map<std::string, std::string> RunFolder::commits() const {
  return read_run_meta(folder_).value_or(Json::object()).value("commits", Json::object());
}

std::optional<Json> RunFolder::data_of_finished_run() const {
  const Json meta = read_run_meta(folder_).value_or(Json::object());
  if (meta.value("finished", Json()) != true || !file_exists(archive()) || !file_exists(metrics())) return std::nullopt;
  return std::optional<Json>(std::in_place, meta.value("data", Json()));
}

Vocabulary RunFolder::read_labels() const {
  Files files;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder_ / "vocabulary", absent)) {
    if (entry.path().string().ends_with("labels.txt")) files[entry.path().filename()] = Blob::read(entry.path());
  }
  return Vocabulary::from_files(files, {});
}

void RunFolder::write_config(const Json& config) const { write_json(folder_ / "config.json", config); }

void RunFolder::write_vocabulary(const Vocabulary& vocabulary) const {
  const Files files = vocabulary.to_files();
  update_meta({{"vocabulary", keys_of(files)}});
  for (const auto& [name, content] : files) write_file(folder_ / "vocabulary" / name, content.view());
}

void RunFolder::mark_started(const Json& config, const Json& data,
                             const std::map<std::string, std::string>& commits) const {
  write_config(config);
  update_meta({{"started", true}, {"finished", false}, {"data", data}, {"commits", commits}});
}

void RunFolder::mark_finished() const {
  update_meta({{"finished", true}});
  delete_replaced(root_);
}

}  // namespace trainer
