#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "trainer/base/api.h"
#include "trainer/base/json.h"

// Failures are `unreadable-file` or `unwritable-file` errors that name the file and the cause.
namespace trainer {

using Path = std::filesystem::path;

/// Nothing if it is unset or empty.
[[nodiscard]] std::optional<std::string> environment_variable(const char* name);

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  [[nodiscard]] int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }

 private:
  int fd_;
};

/// Immutable bytes that are cheap to copy.
class TRAINER_API Blob {
 public:
  Blob() = default;
  explicit Blob(std::string bytes);
  /// Maps a regular file into memory, and reads anything else (a pipe) to its end.
  [[nodiscard]] static Blob read(const Path& file);

  [[nodiscard]] std::string_view view() const { return view_; }

 private:
  std::shared_ptr<const void> owner_;
  std::string_view view_;
};

/// File contents by name.
using Files = std::map<std::string, Blob>;

/// A file that replaces its target atomically at `commit`. Missing folders are created. A target that cannot be
/// replaced (a device, a pipe or a link) is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(Path target);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  /// Truncates the file to zero bytes.
  void restart();
  /// `on_progress` is called as the bytes reach the disk, which can take long.
  void commit(const std::function<void()>& on_progress = [] {});

  /// Deletes the partial files of `target` that killed processes left: those that have not grown for ten minutes.
  static void discard_leftovers(const Path& target);

 private:
  Path target_;
  Path partial_;
  Descriptor descriptor_;
};

TRAINER_API void write_file(const Path& file, std::string_view bytes);
TRAINER_API void write_json(const Path& file, const Json& value);
void append_file(const Path& file, std::string_view bytes);
void create_folder(const Path& folder);
[[nodiscard]] bool file_exists(const Path& file);

[[nodiscard]] Descriptor open_for_reading(const Path& file);
/// Appends the result of one `read` to `bytes`, which blocks only if no bytes are available. False at end of file.
bool read_some(const Descriptor& descriptor, const Path& file, std::string& bytes);

/// Opens `file` for appending, and creates it if needed.
[[nodiscard]] Descriptor open_for_append(const Path& file);

/// Takes an exclusive lock that lasts as long as the descriptor. Nothing if another process holds it.
/// On a file system without locks, it succeeds.
[[nodiscard]] std::optional<Descriptor> try_lock(const Path& file);

}  // namespace trainer
