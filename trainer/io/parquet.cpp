#include "trainer/io/parquet.h"

#include "registry/plugin_loader.h"

namespace trainer {

bool is_parquet(std::string_view start) {
  // A text may begin with these letters too. Parquet continues with a Thrift field, whose first byte is not a letter.
  return start.starts_with("PAR1") && start.size() > 4 && (start[4] == '\x15' || start[4] == '\x26');
}

ByteSource open_parquet(const std::string& name, const std::optional<Path>& file) {
  if (!file) {
    throw Error(
        Diagnostic(Code::invalid_data, "a Parquet file cannot be read from a pipe, a compressed file or an archive")
            .in(name)
            .with_help("pass the path of the Parquet file itself"));
  }
  Registry registry;
  try {
    load_installed_plugin(kParquetPlugin, registry);
  } catch (const Error& error) {
    throw Error(Diagnostic(Code::invalid_plugin, "the file is in the Parquet format, which needs the plugin `parquet`")
                    .in(name)
                    .with_note(error.what())
                    .with_help("run `scripts/parquet-plugin`, which installs Arrow and builds it; a package that has "
                               "the plugin needs `libparquet`"));
  }
  if (!registry.parquet()) throw Error(Code::invalid_plugin, "the installed plugin `parquet` provides no file reader");
  ByteSource rows;
  at_line(name, 0, [&] { rows = registry.parquet()(*file); });
  return [name, rows] {
    std::string_view lines;
    at_line(name, 0, [&] { lines = rows(); });
    return lines;
  };
}

}  // namespace trainer
