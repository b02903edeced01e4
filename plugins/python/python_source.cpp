#include "plugins/python/python_source.h"

#include <fmt/format.h>

#include "trainer/data/batch.h"
#include "trainer/io/hash.h"

namespace trainer::python {

PythonSource::PythonSource(Object source, std::string location, std::vector<int64_t> lines)
    : source_(std::move(source)),
      location_(std::move(location)),
      lines_(std::move(lines)),
      size_(source_.call("size")) {
  if (std::error_code ignored; std::filesystem::is_regular_file(location_, ignored)) {
    checksums_["file"] = checksum(Blob::read(location_).view());
  }
}

void PythonSource::index(const Vocabulary& vocabulary) { source_.call("index", {vocabulary_to_json(vocabulary)}); }

Object PythonSource::make_batch(const Rows& rows, c10::Device device) const {
  return Object(source_.call("batch", {Json(rows), device.str()}));
}

std::optional<size_t> PythonSource::first_failing_row(const Rows& rows) const {
  Rows failing;
  for (const size_t row : rows) {
    try {
      std::ignore = make_batch({row}, torch::kCPU);
    } catch (const PythonError&) {
      failing.push_back(row);
    }
  }
  return failing.empty() || failing.size() == rows.size() ? std::nullopt : std::optional(failing.front());
}

Batch PythonSource::batch(Rows rows, c10::Device device) const {
  try {
    Object content = explaining(Code::invalid_data, "making a batch", [&] { return make_batch(rows, device); });
    return {*this, std::move(rows), std::any(std::move(content)), device};
  } catch (Error& error) {
    Diagnostic& diagnostic = error.diagnostics().front().with_note("the batch has " + origin(rows));
    if (const auto row = first_failing_row(rows)) diagnostic.with_note("it fails for " + origin({*row}));
    throw;
  }
}

std::vector<std::string> PythonSource::fields() const {
  if (fields_.empty()) explaining(Code::invalid_data, "reading a row", [&] { source_.call("fields").get_to(fields_); });
  return fields_;
}

std::vector<int32_t> PythonSource::lengths(const std::string& field) const {
  if (!lengths_.contains(field)) {
    explaining(Code::invalid_data, "reading a row", [&] { source_.call("lengths", {field}).get_to(lengths_[field]); });
  }
  return lengths_.at(field);
}

std::string PythonSource::origin(const Rows& rows) const {
  if (lines_.empty()) return fmt::format("{} of `{}`", BatchSource::origin(rows), location_);
  std::vector<int64_t> numbers;
  for (const size_t row : rows) numbers.push_back(lines_[row]);
  return fmt::format("{} {} of `{}`", rows.size() == 1 ? "line" : "lines", ranges_text(numbers), location_);
}

std::shared_ptr<ExternalSource> open_source(const std::string& location, const std::function<Json()>& open,
                                            std::vector<int64_t> lines) {
  return explaining(Code::invalid_data, fmt::format("reading `{}`", location),
                    [&] { return std::make_shared<PythonSource>(Object(open()), location, std::move(lines)); });
}

Json vocabulary_to_json(const Vocabulary& vocabulary) {
  Json files = Json::object();
  for (const auto& [name, content] : vocabulary.to_files()) files[name] = content.view();
  return {{"files", files}, {"padding", vocabulary.marks().padding}, {"unknown", vocabulary.marks().unknown}};
}

Vocabulary vocabulary_from_json(const Json& saved) {
  Files files;
  for (const auto& [name, text] : saved.at("files").items()) files[name] = Blob(text.get<std::string>());
  return Vocabulary::from_files(files, {saved.at("padding"), saved.at("unknown")});
}

}  // namespace trainer::python
