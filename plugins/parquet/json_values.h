#pragma once

#include <arrow/scalar.h>

#include "trainer/base/json.h"

namespace trainer::parquet_files {

/// Null if `text` is not JSON.
[[nodiscard]] Json json_or_null(const std::string& text);

/// Numbers, booleans, lists and structs stay what they are. Bytes become null, and anything else its text.
/// `feature` is how Hugging Face's `datasets` describes the column, or null: it has the names of numbered classes.
[[nodiscard]] Json json_of_scalar(const arrow::Scalar& value, const Json& feature);

}  // namespace trainer::parquet_files
