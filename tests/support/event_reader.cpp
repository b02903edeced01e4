#include "tests/support/event_reader.h"

#include <bit>
#include <cstring>
#include <map>
#include <set>

namespace trainer::test {
namespace {

std::string_view take_bytes(std::string_view& bytes, size_t count) {
  REQUIRE(count <= bytes.size());
  return std::exchange(bytes, bytes.substr(count)).substr(0, count);
}

template <class Number>
Number little_endian(std::string_view bytes) {
  REQUIRE(bytes.size() == sizeof(Number));
  Number number{};
  std::memcpy(&number, bytes.data(), bytes.size());
  return number;
}

uint64_t take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (unsigned shift = 0;; shift += 7) {
    const uint64_t byte = little_endian<uint8_t>(take_bytes(bytes, 1));
    value |= (byte & 0x7FU) << shift;
    if (byte < 0x80) return value;
  }
}

/// Takes `count` bytes of a TFRecord, and the masked CRC-32C after them.
std::string_view take_checked(std::string_view& bytes, size_t count) {
  const std::string_view content = take_bytes(bytes, count);
  uint32_t crc = ~0U;
  for (const char byte : content) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc & 1U) != 0 ? (crc >> 1U) ^ 0x82F63B78U : crc >> 1U;
  }
  REQUIRE(little_endian<uint32_t>(take_bytes(bytes, 4)) == std::rotr(~crc, 15) + 0xA282EAD8U);
  return content;
}

/// A protocol buffer's fields by their numbers. None may repeat.
struct ProtoMessage {
  std::map<uint64_t, uint64_t> integers;
  std::map<uint64_t, float> floats;
  std::map<uint64_t, double> doubles;
  std::map<uint64_t, std::string_view> strings;  ///< Also nested messages and packed lists.

  explicit ProtoMessage(std::string_view bytes) {
    for (std::set<uint64_t> seen; !bytes.empty();) {
      const uint64_t key = take_varint(bytes);
      const uint64_t field = key / 8;
      REQUIRE(seen.insert(field).second);
      switch (key % 8) {
        case 0:
          integers[field] = take_varint(bytes);
          break;
        case 1:
          doubles[field] = little_endian<double>(take_bytes(bytes, 8));
          break;
        case 2:
          strings[field] = take_bytes(bytes, take_varint(bytes));
          break;
        case 5:
          floats[field] = little_endian<float>(take_bytes(bytes, 4));
          break;
        default:
          FAIL("unknown wire type " << key % 8);
      }
    }
  }
};

Json packed_doubles(std::string_view bytes) {
  Json values = Json::array();
  while (!bytes.empty()) values.push_back(little_endian<double>(take_bytes(bytes, 8)));
  return values;
}

Json histogram_in(const ProtoMessage& histogram) {
  return {{"min", histogram.doubles.at(1)},
          {"max", histogram.doubles.at(2)},
          {"num", histogram.doubles.at(3)},
          {"sum", histogram.doubles.at(4)},
          {"sum_squares", histogram.doubles.at(5)},
          {"bucket_limit", packed_doubles(histogram.strings.at(6))},
          {"bucket", packed_doubles(histogram.strings.at(7))}};
}

/// The field numbers are those of `Event`, `Summary` and `Summary.Value`.
void add_events(std::string_view bytes, Json& run) {
  while (!bytes.empty()) {
    const auto length = little_endian<uint64_t>(take_checked(bytes, 8));
    const ProtoMessage event(take_checked(bytes, length));
    if (event.strings.contains(3)) {
      CHECK(std::string(event.strings.at(3)) == "brain.Event:2");
      continue;
    }
    const ProtoMessage value(ProtoMessage(event.strings.at(5)).strings.at(1));
    const Json content =
        value.floats.contains(2) ? Json(value.floats.at(2)) : histogram_in(ProtoMessage(value.strings.at(5)));
    run[std::string(value.strings.at(1))].push_back(Json::array({event.integers.at(2), content}));
  }
}

}  // namespace

Json read_events(const Path& log) {
  Json runs = Json::object();
  for (const Path& folder : std::filesystem::directory_iterator(log)) {
    Json& run = runs[folder.filename().string()] = Json::object();
    const std::set<Path> files{std::filesystem::directory_iterator(folder), {}};
    for (const Path& file : files) {
      if (file.filename().string().find("tfevents") != std::string::npos) add_events(text_of(file), run);
    }
  }
  return runs;
}

}  // namespace trainer::test
