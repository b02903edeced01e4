#pragma once

#include <arrow/scalar.h>

#include "trainer/base/json.h"

namespace trainer::parquet_files {

/// Null if `text` is not JSON.
[[nodiscard]] Json json_or_null(const std::string& text);

/// Numbers, booleans, lists and structs keep their type. Binary values become null, and anything else a string.
/// `feature` is the column's entry in the `features` of Hugging Face's `datasets`, or null. If it is a `ClassLabel`,
/// class ids become their names.
[[nodiscard]] Json json_of_scalar(const arrow::Scalar& value, const Json& feature);

}  // namespace trainer::parquet_files
