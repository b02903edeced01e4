#include "json_values.h"

#include <arrow/array.h>
#include <arrow/type_traits.h>

namespace trainer::parquet_files {
namespace {

Json member_of(const Json& object, const std::string& key) {
  return object.is_object() ? object.value(key, Json()) : Json();
}

/// `datasets` gives an unlabelled row the class -1.
Json class_name(const Json& id, const Json& names) {
  if (!names.is_array()) return id;
  return id.is_number_unsigned() && id.get<size_t>() < names.size() ? names[id.get<size_t>()] : Json();
}

Json json_of_list(const arrow::Array& values, const Json& feature) {
  const Json item = feature.is_array() && !feature.empty() ? feature.front() : member_of(feature, "feature");
  Json list = Json::array();
  for (int64_t i = 0; i < values.length(); ++i) list.push_back(json_of_scalar(*values.GetScalar(i).ValueOrDie(), item));
  return list;
}

}  // namespace

Json json_or_null(const std::string& text) {
  Json value = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (value.is_discarded()) return {};
  return value;
}

Json json_of_scalar(const arrow::Scalar& value, const Json& feature) {
  const arrow::Type::type type = value.type->id();
  if (!value.is_valid) return {};
  if (type == arrow::Type::BOOL) return static_cast<const arrow::BooleanScalar&>(value).value;
  if (arrow::is_integer(type)) return class_name(json_or_null(value.ToString()), member_of(feature, "names"));
  if (arrow::is_floating(type)) {
    // Converting through text keeps a float32 0.1 as 0.1. NaN, which is pandas' missing value, becomes null.
    return json_or_null(value.ToString());
  }
  if (const auto* bytes = dynamic_cast<const arrow::BaseBinaryScalar*>(&value)) {
    return arrow::is_string(type) || type == arrow::Type::STRING_VIEW ? Json(bytes->view()) : Json();
  }
  if (const auto* list = dynamic_cast<const arrow::BaseListScalar*>(&value)) return json_of_list(*list->value, feature);
  if (const auto* entry = dynamic_cast<const arrow::DictionaryScalar*>(&value)) {
    return json_of_scalar(*entry->GetEncodedValue().ValueOrDie(), feature);
  }
  if (const auto* record = dynamic_cast<const arrow::StructScalar*>(&value)) {
    Json object = Json::object();
    for (int i = 0; const auto& member : record->value) {
      const std::string& name = value.type->field(i++)->name();
      object[name] = json_of_scalar(*member, member_of(feature, name));
    }
    return object;
  }
  return value.ToString();
}

}  // namespace trainer::parquet_files
