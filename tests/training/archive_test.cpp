#include "tests/support/runs.h"
#include "trainer/io/tar.h"

namespace trainer::test {

TEST_CASE_METHOD(Workspace, "an archive predicts after the pretrained folder and the data are gone") {
  const Run result = train(
      "bert", "'model.namespace': 'tags', 'model.seq2vec_encoder': {type: 'bert_pooler', pretrained_model: 'bert'}");
  write("input.jsonl", R"({"sentence": "Red sky"})");
  const Outcome before = run({"predict", result.archive(), "input.jsonl"});
  CHECK(Json::parse(before.out)["tokens"] == Strings{"[CLS]", "red", "s", "##k", "##y", "[SEP]"});

  std::filesystem::rename(result.archive(), path() / "moved.tar.gz");
  for (const Path& gone : {path() / "bert", path() / "train.jsonl", result.folder}) std::filesystem::remove_all(gone);
  const ScopedVariable offline("HF_HUB_OFFLINE", "1");
  const Outcome after = run({"predict", "moved.tar.gz", "input.jsonl"});
  CHECK(after.err.empty());
  CHECK(after.out == before.out);
}

TEST_CASE_METHOD(Workspace, "an archive that is not whole, or is newer than the program, is refused") {
  const Files members = read_tar(train("words").archive());
  Json meta = Json::parse(members.at("meta.json").view());
  REQUIRE(meta["format_version"] == 1);
  meta["format_version"] = 2;

  const auto refusal = [&](const std::string& name, const std::optional<std::string>& content) {
    Files changed = members;
    changed.erase(name);
    if (content) changed[name] = Blob(*content);
    write_tar(path() / "changed.tar.gz", changed);
    const Outcome outcome = run({"evaluate", "changed.tar.gz", "validation.jsonl"});
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.err, ContainsSubstring("changed.tar.gz"));
    return outcome.err;
  };
  CHECK_THAT(refusal("meta.json", to_text(meta)), ContainsSubstring("format version 2"));
  CHECK_THAT(refusal("meta.json", "{"), ContainsSubstring("malformed"));
  CHECK_THAT(refusal("weights.safetensors", std::nullopt), ContainsSubstring("has no `weights.safetensors`"));
  CHECK_THAT(refusal("weights.th", ""), ContainsSubstring("AllenNLP"));
  CHECK_THAT(refusal("vocabulary/labels.txt", "red\n"), ContainsSubstring("size-mismatch"));
}

}  // namespace trainer::test
