#include "trainer/base/escaping.h"
#include "trainer/base/json_codec.h"

template class nlohmann::basic_json<>;

namespace trainer {

std::string to_text(const Json& value, int indent) {
  return escaped_lines(value.dump(indent, ' ', false, Json::error_handler_t::replace));
}

Json parse_json(std::string_view text) { return Json::parse(text); }
Json try_parse_json(std::string_view text) { return Json::parse(text, nullptr, /*allow_exceptions=*/false); }

int64_t integer_of(const Json& value) {
  const bool fits = value.is_number_unsigned() ? value.get<uint64_t>() <= INT64_MAX : value.is_number_integer();
  if (fits) return value.get<int64_t>();
  const std::string found = value.is_number() ? to_text(value) : value.type_name();
  throw Json::type_error::create(302, "type must be a 64-bit integer, but is " + found, &value);
}

std::vector<uint8_t> to_cbor(const Json& value) { return Json::to_cbor(value); }
Json from_cbor(std::span<const uint8_t> bytes) { return Json::from_cbor(bytes.begin(), bytes.end()); }

}  // namespace trainer
