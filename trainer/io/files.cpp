#include "trainer/io/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "trainer/base/diagnostic.h"

namespace trainer {
namespace {

[[noreturn]] void fail_to_read(const Path& file) {
  const int cause = errno;
  Diagnostic diagnostic(Code::unreadable_file,
                        fmt::format("cannot read `{}`: {}", file.string(), std::strerror(cause)));
  if (cause == ENOENT && file.is_relative()) {
    diagnostic.with_note(fmt::format("the path is relative to `{}`", std::filesystem::current_path().string()));
  }
  throw Error(diagnostic);
}

[[noreturn]] void fail_to_write(const Path& file, int cause = errno) {
  throw Error(Code::unwritable_file, fmt::format("cannot write `{}`: {}", file.string(), std::strerror(cause)));
}

Descriptor open_for_writing(const Path& file, int flags, const Path& shown_as) {
  if (file.has_parent_path()) create_folder(file.parent_path());
  Descriptor descriptor(open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666));
  if (descriptor.get() < 0) fail_to_write(shown_as);
  return descriptor;
}

void write_all(const Descriptor& descriptor, std::string_view bytes, const Path& file) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_to_write(file);
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
}

}  // namespace

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(fd_, other.fd_);
  return *this;
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

Blob::Blob(std::string bytes) {
  auto owner = std::make_shared<const std::string>(std::move(bytes));
  view_ = *owner;
  owner_ = std::move(owner);
}

Blob Blob::read(const Path& file) {
  const Descriptor descriptor = open_for_reading(file);
  struct stat status{};
  if (fstat(descriptor.get(), &status) != 0) fail_to_read(file);
  const auto size = static_cast<size_t>(status.st_size);
  void* memory =
      S_ISREG(status.st_mode) ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor.get(), 0) : MAP_FAILED;
  if (memory != MAP_FAILED) {
    Blob blob;
    blob.owner_ = std::shared_ptr<void>(memory, [size](void* start) { munmap(start, size); });
    blob.view_ = {static_cast<const char*>(memory), size};
    return blob;
  }
  std::string bytes;
  while (read_some(descriptor, file, bytes)) {
  }
  return Blob(std::move(bytes));
}

Descriptor open_for_reading(const Path& file) {
  Descriptor descriptor(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (descriptor.get() < 0) fail_to_read(file);
  return descriptor;
}

bool read_some(const Descriptor& descriptor, const Path& file, std::string& bytes) {
  std::array<char, 65536> buffer{};
  const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor.get(), buffer.data(), buffer.size()));
  if (count < 0) fail_to_read(file);
  bytes.append(buffer.data(), static_cast<size_t>(count));
  return count > 0;
}

AtomicFile::AtomicFile(Path target) : target_(std::move(target)) {
  struct stat status{};
  const bool direct = lstat(target_.c_str(), &status) == 0 && !S_ISREG(status.st_mode);
  if (!direct) partial_ = fmt::format("{}.{}.incomplete", target_.string(), getpid());
  descriptor_ = open_for_writing(direct ? target_ : partial_, O_TRUNC | O_APPEND, target_);
}

AtomicFile::~AtomicFile() {
  if (!partial_.empty()) unlink(partial_.c_str());
}

void AtomicFile::write(std::string_view bytes) { write_all(descriptor_, bytes, target_); }

void AtomicFile::restart() {
  if (ftruncate(descriptor_.get(), 0) != 0) fail_to_write(target_);
}

void AtomicFile::commit(const std::function<void()>& on_progress) {
  if (partial_.empty()) return;
  constexpr off_t kFlushedAtOnce = off_t{32} << 20U;
  constexpr unsigned kWriteAndWait = SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
  const off_t size = lseek(descriptor_.get(), 0, SEEK_END);
  for (off_t done = 0; done + kFlushedAtOnce < size; done += kFlushedAtOnce) {
    // The kernel reports a write-back error (EIO, ENOSPC, EDQUOT) only once, so `fsync` would succeed if we ignored
    // it here. Other errors mean that the call is not supported, and `fsync` then does all the flushing.
    if (sync_file_range(descriptor_.get(), done, kFlushedAtOnce, kWriteAndWait) != 0 &&
        (errno == EIO || errno == ENOSPC || errno == EDQUOT)) {
      fail_to_write(target_);
    }
    on_progress();
  }
  if (fsync(descriptor_.get()) != 0 || rename(partial_.c_str(), target_.c_str()) != 0) fail_to_write(target_);
  partial_.clear();
}

void AtomicFile::discard_leftovers(const Path& target) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(target.parent_path(), ignored)) {
    const Path& file = entry.path();
    if (file.extension() != ".incomplete" || file.stem().stem() != target.filename()) continue;
    const auto age = std::filesystem::file_time_type::clock::now() - entry.last_write_time(ignored);
    if (!ignored && age > std::chrono::minutes(10)) std::filesystem::remove(file, ignored);
  }
}

void write_file(const Path& file, std::string_view bytes) {
  AtomicFile output(file);
  output.write(bytes);
  output.commit();
}

void write_json(const Path& file, const Json& value) { write_file(file, to_text(value, 2) + "\n"); }

void append_file(const Path& file, std::string_view bytes) { write_all(open_for_append(file), bytes, file); }

void create_folder(const Path& folder) {
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  if (failure) fail_to_write(folder, failure.value());
}

bool file_exists(const Path& file) { return access(file.c_str(), F_OK) == 0; }

Descriptor open_for_append(const Path& file) { return open_for_writing(file, O_APPEND, file); }

std::optional<Descriptor> try_lock(const Path& file) {
  Descriptor descriptor = open_for_append(file);
  if (flock(descriptor.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return std::nullopt;
  return descriptor;
}

}  // namespace trainer
