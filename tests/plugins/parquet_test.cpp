#include "tests/support/paths.h"
#include "tests/support/recorded.h"
#include "tests/support/tables.h"
#include "trainer/base/wording.h"

namespace trainer::test {
namespace {

void check_parquet_files(TableWorkspace& workspace, const Path& folder) {
  const std::string file = folder / "colours.parquet";
  CHECK_THAT(workspace.init({file, "--label", "labels"}).err,
             ContainsSubstring("any of 2 labels") && ContainsSubstring("`green`"));
  CHECK_THAT(workspace.init({file, "--label", "price"}).err, ContainsSubstring("regression"));
  CHECK_THAT(workspace.init({file, "--label", "label"}).err, ContainsSubstring("one of 3 classes"));
  const Run run = workspace.train("made", on_ranks(2) + "'trainer.num_epochs': 1");
  CHECK(text_of(run.folder / "vocabulary/labels.txt") == "red\ngreen\nblue\n");

  const Strings lines = split(workspace.output_of({"predict", run.folder, file, "--format", "csv"}), '\n');
  REQUIRE(lines.size() == 50);
  CHECK(lines[0] == "text,label,labels,price,code,id,day,predicted_label,probability");
  CHECK(lines[3] == R"("the ""green"" box)");
  CHECK(lines[4].starts_with(R"(is old",green,"[""green""]",1.1,001,4611686018427387905,2020-01-02,)"));
  CHECK(workspace.output_of({"predict", run.folder, folder / "empty.parquet"}).empty());

  workspace.write("cut.parquet", text_of(file).substr(0, 900));
  CHECK_THAT(workspace.init({"cut.parquet"}, 2).err,
             ContainsSubstring("damaged or incomplete") && ContainsSubstring("--> cut.parquet"));
}

}  // namespace

TEST_CASE_METHOD(TableWorkspace, "recorded Parquet files train and predict, with the names of their classes") {
  check_parquet_files(*this, recorded("parquet"));
}

TEST_CASE_METHOD(TableWorkspace, "Parquet files from pyarrow train and predict", "[live][records]") {
  create_folder(path() / "parquet");
  run_mlflow("parquet_files.py", {path() / "parquet"});
  record_copy("parquet", path() / "parquet");
  check_parquet_files(*this, path() / "parquet");
}

TEST_CASE_METHOD(TableWorkspace, "without its plugin, a Parquet file gets a message that says how to install it") {
  // A copy of the program, with its libraries and no plugins.
  for (const char* folder : {"bin", "lib"}) create_folder(path() / folder);
  std::filesystem::copy_file(Path(kBinaryFolder) / "trainer", path() / "bin/trainer");
  for (const Path& file : std::filesystem::directory_iterator(Path(kBinaryFolder) / "../lib")) {
    if (file.extension() == ".so") std::filesystem::copy_file(file, path() / "lib" / file.filename());
  }
  const Outcome outcome = Process({path() / "bin/trainer", "init", recorded("parquet/colours.parquet")}, path()).wait();
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err,
             ContainsSubstring("needs the plugin `parquet`") && ContainsSubstring("scripts/parquet-plugin"));
}

}  // namespace trainer::test
