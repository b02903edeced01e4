#include "trainer/io/hash.h"

#include <zlib.h>

namespace trainer {

uint32_t checksum(std::string_view bytes, uint32_t before) {
  if (bytes.empty()) return before;  // Given a null pointer, zlib would reset the checksum.
  return static_cast<uint32_t>(crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

}  // namespace trainer
