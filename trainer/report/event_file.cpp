// An event is a protocol buffer in a TFRecord. The few fields that we write do not warrant a dependency on protobuf.

#include "trainer/report/event_file.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <chrono>
#include <numeric>

#include "trainer/io/hash.h"

namespace trainer {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class Number>
std::string raw_bytes(Number value) {
  const auto bytes = std::bit_cast<std::array<char, sizeof value>>(value);
  return {bytes.begin(), bytes.end()};
}

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
  return bytes + static_cast<char>(value);
}

std::string integer_field(uint64_t number, int64_t value) {
  return varint(8 * number) + varint(static_cast<uint64_t>(value));
}
std::string double_field(uint64_t number, double value) { return varint((8 * number) + 1) + raw_bytes(value); }
std::string float_field(uint64_t number, float value) { return varint((8 * number) + 5) + raw_bytes(value); }
std::string bytes_field(uint64_t number, std::string_view value) {
  return varint((8 * number) + 2) + varint(value.size()) + std::string(value);
}

/// `bytes`, and then their masked CRC-32C, as TFRecord requires.
std::string with_crc(const std::string& bytes) {
  uint32_t sum = ~0U;
  for (const char byte : bytes) {
    sum ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) sum = (sum >> 1U) ^ ((sum & 1U) * 0x82F63B78U);
  }
  return bytes + raw_bytes(std::rotr(~sum, 15) + 0xA282EAD8U);
}

double unix_seconds() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

/// `Event.summary`, with one `Summary.Value`.
std::string summary_field(const std::string& tag, const std::string& value) {
  return bytes_field(5, bytes_field(1, bytes_field(1, tag) + value));
}

}  // namespace

// TensorBoard reads a folder's files in the order of their names.
EventFile::EventFile(const Path& folder)
    : file_(folder / fmt::format("events.out.tfevents.{:.6f}.{}", unix_seconds(), getpid())) {
  add_event(0, bytes_field(3, "brain.Event:2"));
}

void EventFile::add(const std::string& tag, int64_t step, double value) {
  add_event(step, summary_field(tag, float_field(2, static_cast<float>(value))));
}

void EventFile::add(const std::string& tag, int64_t step, const Histogram& histogram) {
  const auto& [least, most, sum, sum_of_squares, counts] = histogram;
  std::vector<double> limits;
  for (size_t i = 1; i <= counts.size(); ++i) {
    limits.push_back(std::lerp(least, most, static_cast<double>(i) / static_cast<double>(counts.size())));
  }
  const std::string fields = double_field(1, least) + double_field(2, most) +
                             double_field(3, std::accumulate(counts.begin(), counts.end(), 0.0)) +
                             double_field(4, sum) + double_field(5, sum_of_squares) + bytes_field(6, bytes_of(limits)) +
                             bytes_field(7, bytes_of(counts));
  add_event(step, summary_field(tag, bytes_field(5, fields)));
}

void EventFile::add_event(int64_t step, const std::string& content) {
  const std::string event = double_field(1, unix_seconds()) + integer_field(2, step) + content;
  pending_ += with_crc(raw_bytes(uint64_t{event.size()})) + with_crc(event);
}

void EventFile::flush() {
  if (pending_.empty()) return;
  create_folder(file_.parent_path());
  append_file(file_, std::exchange(pending_, {}));
}

}  // namespace trainer
