// Reads Parquet files with Arrow, as JSON lines. The program loads this plugin when it opens such a file.

#include <arrow/io/file.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/exception.h>

#include "json_values.h"
#include "trainer/plugin.h"

namespace trainer::parquet_files {
namespace {

/// Holds one batch of rows at a time. It starts no thread, since the process may fork afterwards.
class RowReader {
 public:
  explicit RowReader(const std::string& file) {
    parquet::ReaderProperties bytes(arrow::system_memory_pool());
    bytes.enable_buffered_stream();
    parquet::ArrowReaderProperties batches(/*use_threads=*/false);
    batches.set_pre_buffer(false);
    batches.set_batch_size(256);
    parquet::arrow::FileReaderBuilder builder;
    PARQUET_THROW_NOT_OK(builder.OpenFile(file, /*memory_map=*/false, bytes));
    PARQUET_THROW_NOT_OK(builder.memory_pool(arrow::system_memory_pool())->properties(batches)->Build(&file_));
    PARQUET_ASSIGN_OR_THROW(batches_, file_->GetRecordBatchReader());
    if (const auto metadata = file_->parquet_reader()->metadata()->key_value_metadata()) {
      const Json described = json_or_null(metadata->Get("huggingface").ValueOr(""));
      const Json::json_pointer features("/info/features");
      if (described.contains(features) && described.at(features).is_object()) features_ = described.at(features);
    }
  }

  std::string_view next_lines() {
    lines_.clear();
    for (std::shared_ptr<arrow::RecordBatch> batch; lines_.empty();) {
      PARQUET_THROW_NOT_OK(batches_->ReadNext(&batch));
      if (!batch) break;
      PARQUET_THROW_NOT_OK(batch->ValidateFull());
      append_rows(*batch);
    }
    return lines_;
  }

 private:
  /// The keys are in the order of the columns, which a `Json` object would not keep.
  void append_rows(const arrow::RecordBatch& batch) {
    static const Json none;
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      lines_ += '{';
      for (int column = 0; column < batch.num_columns(); ++column) {
        const std::string& name = batch.column_name(column);
        PARQUET_ASSIGN_OR_THROW(const auto value, batch.column(column)->GetScalar(row));
        lines_.append(column == 0 ? "" : ",").append(to_text(name)).append(":");
        lines_ += to_text(json_of_scalar(*value, features_.contains(name) ? features_.at(name) : none));
      }
      lines_ += "}\n";
    }
  }

  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  Json features_;
  std::string lines_;
};

template <class Action>
auto translate_parquet_errors(const Action& action) {
  try {
    return action();
  } catch (const parquet::ParquetException& error) {
    throw Error(Diagnostic(Code::invalid_data, "the Parquet file is damaged or incomplete").with_note(error.what()));
  }
}

std::function<std::string_view()> open_rows(const std::string& file) {
  const auto reader = translate_parquet_errors([&] { return std::make_shared<RowReader>(file); });
  return [reader] { return translate_parquet_errors([&] { return reader->next_lines(); }); };
}

}  // namespace
}  // namespace trainer::parquet_files

TRAINER_PLUGIN(registry) { registry.parquet() = trainer::parquet_files::open_rows; }
