#include "trainer/weights/weights_file.h"

#include "tests/support/process.h"
#include "tests/support/recorded.h"
#include "trainer/weights/safetensors.h"

namespace trainer::test {
namespace {

std::string with_header(const std::string& header, size_t data_bytes) {
  return std::string(1, static_cast<char>(header.size())) + std::string(7, '\0') + header +
         std::string(data_bytes, '\0');
}

/// `folder` holds the files of `torch_files.py`.
void check_torch_files(const Path& folder) {
  const WeightsFile expected(folder / "expected");
  for (const char* format : {"zip", "legacy", "zip_protocol_4", "legacy_protocol_4"}) {
    const WeightsFile file(folder / format);
    REQUIRE(file.tensor_names() == expected.tensor_names());
    for (const std::string& name : expected.tensor_names()) {
      CAPTURE(format, name);
      CHECK(file.view(name).scalar_type() == expected.view(name).scalar_type());
      CHECK(file.view(name).equal(expected.view(name)));
    }
  }
  for (const char* format : {"zip_call", "legacy_call"}) {
    const Diagnostic error = error_from([&] { const WeightsFile file(folder / format); });
    CHECK(error.code == Code::invalid_weights);
    CHECK_THAT(error.message, ContainsSubstring("a call of `posix.mkdir`"));
  }
  CHECK_FALSE(std::filesystem::exists("called"));
}

}  // namespace

TEST_CASE("safetensors keep values, types and shapes") {
  const Scratch scratch;
  const NamedTensors tensors = {{"a", torch::tensor({true, false, true})},
                                {"b", torch::arange(6).view({2, 3}).t()},
                                {"c", torch::full({}, 0.5, torch::kBFloat16)},
                                {"d", torch::zeros({0, 2})}};
  write_safetensors(scratch / "file", tensors);
  const WeightsFile file(scratch / "file");
  CHECK(file.tensor_names() == Strings{"a", "b", "c", "d"});
  for (const auto& [name, tensor] : tensors) {
    CHECK(file.view(name).scalar_type() == tensor.scalar_type());
    CHECK(file.view(name).equal(tensor));
  }
}

TEST_CASE("damaged safetensors are refused") {
  const auto [bytes, cause] = GENERATE(table<std::string, std::string>({
      {"", "too short"},
      {"version https://git-lfs.github.com/spec/v1", "git lfs pull"},
      {"12345678{}", "longer than the file"},
      {with_header("[]", 0), "expected a JSON object"},
      {with_header(R"({"a": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}})", 4), "truncated"},
      {with_header(R"({"a": {"dtype": "F32", "shape": [3], "data_offsets": [0, 8]}})", 8), "needs 12"},
      {with_header(R"({"a": {"dtype": "F32", "shape": [4611686018427387904], "data_offsets": [0, 0]}})", 0),
       "impossible shape"},
      {with_header(R"({"a": {"dtype": "F4", "shape": [], "data_offsets": [0, 0]}})", 0), "F4"},
  }));
  const Diagnostic error = error_from([&] { const WeightsFile file("file", Blob(bytes)); });
  CHECK(error.code == Code::invalid_weights);
  CHECK_THAT(error.message, ContainsSubstring(cause));
}

TEST_CASE("recorded files of torch.save, in either format, keep values, types and shapes") {
  check_torch_files(recorded("torch_files"));
}

TEST_CASE("what torch.save wrote, in either format, keeps values, types and shapes", "[live][records]") {
  const Scratch scratch;
  run_reference("torch_files.py", {scratch.path()});
  check_torch_files(scratch.path());
  record_copy("torch_files", scratch.path());
}

}  // namespace trainer::test
