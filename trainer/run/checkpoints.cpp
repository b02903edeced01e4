#include "trainer/run/checkpoints.h"

#include <fmt/format.h>

#include "registry/regex.h"
#include "trainer/base/json_codec.h"
#include "trainer/io/hash.h"
#include "trainer/run/epoch_log.h"
#include "trainer/weights/safetensors.h"

namespace trainer {
namespace {

constexpr std::string_view kBestSuffix = ".best";

/// Makes `target` a hard link to `source`, or a copy where hard links are not supported.
void link_or_copy(const Path& source, const Path& target) {
  const Path partial = target.string() + ".link.incomplete";
  std::error_code failure;
  std::filesystem::remove(partial, failure);
  std::filesystem::create_hard_link(source, partial, failure);
  if (!failure) std::filesystem::rename(partial, target, failure);
  if (failure) write_file(target, Blob::read(source).view());
  std::filesystem::remove(partial, failure);  // `rename` leaves it if both names link to the same file.
}

}  // namespace

Snapshot Checkpoint::load(const ModelNames& names) const {
  Snapshot snapshot{read_safetensors(Blob::read(file)), {}};
  const torch::Tensor state = snapshot.tensors.at("state");
  snapshot.state = from_cbor({state.const_data_ptr<uint8_t>(), state.nbytes()});
  if (format_version == 1) snapshot.state = migrate_from_version_1(std::move(snapshot.state), names);
  Json& epochs = snapshot.state.at("loop").at("epochs");
  epochs = EpochLog::load(epochs, file.parent_path());
  snapshot.tensors.erase("state");
  snapshot.tensors.erase("crc32");
  return snapshot;
}

Path Checkpoints::file_for(const Position& position, std::string_view suffix) const {
  return folder_ / fmt::format("e{}_b{}{}.safetensors", position.epoch, position.batch, suffix);
}

std::vector<Position> Checkpoints::positions() const {
  static const Regex name(R"(^e(\d{1,18})_b(\d{1,18})\.safetensors$)");
  std::vector<Position> found;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder_, absent)) {
    const std::vector<std::string> parts = name.captures(entry.path().filename().string());
    if (!parts.empty()) found.push_back({std::stoll(parts[1]), std::stoull(parts[2])});
  }
  std::ranges::sort(found, std::greater());
  return found;
}

void Checkpoints::save(const Position& position, Snapshot snapshot, const Json& fingerprint,
                       std::optional<uint32_t> best_checksum, std::optional<int64_t> kept,
                       const std::function<void()>& on_progress) const {
  create_folder(folder_);
  if (best_checksum) link_or_copy(best_weights_, file_for(position, kBestSuffix));
  std::vector<uint8_t> state = to_cbor(snapshot.state);
  snapshot.tensors["state"] = torch::from_blob(state.data(), {std::ssize(state)}, torch::kUInt8);
  const Json notes = {{"format", "trainer-checkpoint"},
                      {"format_version", kCheckpointFormatVersion},
                      {"fingerprint", fingerprint},
                      {"best_checksum", best_checksum ? Json(*best_checksum) : Json()}};
  try {
    write_sealed_safetensors(file_for(position), snapshot.tensors, notes, on_progress);
  } catch (Error& error) {
    const std::vector<Position> earlier = positions();
    error.diagnostics()
        .front()
        .with_note(earlier.empty()
                       ? "there is no earlier checkpoint"
                       : fmt::format("the last checkpoint, `{}`, is intact", file_for(earlier.front()).string()))
        .with_help("free some disk space, and resume with `--recover`");
    throw;
  }
  if (!kept) return;
  std::error_code ignored;  // A file that cannot be deleted does no harm.
  for (int64_t newer = 0; const Position& old : positions()) {
    if (newer++ < *kept) continue;
    std::filesystem::remove(file_for(old), ignored);
    std::filesystem::remove(file_for(old, kBestSuffix), ignored);
  }
}

std::optional<Checkpoint> Checkpoints::newest(Reporter& reporter) const {
  std::vector<Diagnostic> damage;
  for (const Position& position : positions()) {
    const Path file = file_for(position);
    const std::optional<Json> notes = read_sealed_notes(Blob::read(file).view());
    if (notes && notes->at("format_version") > kCheckpointFormatVersion) {
      throw Error(Diagnostic(Code::invalid_checkpoint, "the checkpoint's format is newer than this program")
                      .in(file)
                      .with_help("use a newer trainer"));
    }
    const Path best = file_for(position, kBestSuffix);
    const Json expected = notes ? notes->at("best_checksum") : Json();
    if (notes && (expected.is_null() || (file_exists(best) && expected == checksum(Blob::read(best).view())))) {
      for (Diagnostic& warning : damage) {
        reporter.diagnose(warning.with_note(fmt::format("the run resumes from `{}`", file.string())));
      }
      return Checkpoint{file, notes->at("format_version"), position, notes->at("fingerprint"),
                        expected.is_null() ? std::nullopt : std::optional(expected.get<uint32_t>())};
    }
    damage.push_back(
        Diagnostic(Code::invalid_checkpoint, "the checkpoint does not match its checksum", Severity::warning)
            .in(notes ? best : file));
  }
  if (damage.empty()) return std::nullopt;
  damage.back().with_note("no older checkpoint is left").with_help("start again with `--force`").severity =
      Severity::error;
  throw Error(damage);
}

void Checkpoints::roll_back_to(const Checkpoint& checkpoint) const {
  std::error_code ignored;
  for (const Position& position : positions()) {
    if (position > checkpoint.position) {
      std::filesystem::rename(file_for(position), file_for(position, ".damaged"), ignored);
    }
  }
  if (checkpoint.best_checksum) link_or_copy(file_for(checkpoint.position, kBestSuffix), best_weights_);
}

}  // namespace trainer
