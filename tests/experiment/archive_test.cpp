#include "tests/support/runs.h"
#include "trainer/io/tar.h"

namespace trainer::test {

TEST_CASE_METHOD(Workspace, "an archive predicts after the pretrained folder and the data are gone") {
  const Run result = train(
      "bert", "'model.namespace': 'tags', 'model.seq2vec_encoder': {type: 'bert_pooler', pretrained_model: 'bert'}");
  write("input.jsonl", R"({"sentence": "Red sky"})");
  const Outcome before = run({"predict", result.archive(), "input.jsonl"});
  CHECK(parse_json(before.out)["tokens"] == Strings{"[CLS]", "red", "s", "##k", "##y", "[SEP]"});

  std::filesystem::rename(result.archive(), path() / "moved.tar.gz");
  for (const Path& gone : {path() / "bert", path() / "train.jsonl", result.folder}) std::filesystem::remove_all(gone);
  const ScopedVariable offline("HF_HUB_OFFLINE", "1");
  const Outcome after = run({"predict", "moved.tar.gz", "input.jsonl"});
  CHECK(after.err.empty());
  CHECK(after.out == before.out);
}

TEST_CASE_METHOD(Workspace, "an archive that is damaged, or is newer than the program, is refused") {
  const Files members = read_tar(train("words").archive());
  Json meta = parse_json(members.at("meta.json").view());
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
  CHECK_THAT(refusal("meta.json", "{"), ContainsSubstring("not valid JSON"));
  CHECK_THAT(refusal("meta.json", "{}"), ContainsSubstring("malformed"));
  CHECK_THAT(refusal("weights.safetensors", std::nullopt), ContainsSubstring("has no `weights.safetensors`"));
  CHECK_THAT(refusal("weights.th", ""), ContainsSubstring("invalid-weights"));
  CHECK_THAT(refusal("vocabulary/labels.txt", "red\ngreen\nblue\ngrey\n"), ContainsSubstring("size-mismatch"));
}

TEST_CASE_METHOD(Workspace, "the names of an archive's members never become paths") {
  Files members = read_tar(train("words").archive());
  const Scratch outside;
  const std::string upwards = "../../../../../../../.." + outside.path().string();
  members[outside / "absolute.txt"] = Blob("x\n");
  members[upwards + "/relative.txt"] = Blob("x\n");
  members["vocabulary/" + upwards + "/namespace.txt"] = Blob("@@UNKNOWN@@\n");
  write_tar(path() / "changed.tar.gz", members);

  CHECK(run({"evaluate", "changed.tar.gz", "validation.jsonl"}).status == 0);
  // This one writes a file for each namespace.
  train("words", "model: {type: 'from_archive', archive_file: 'changed.tar.gz'}");
  CHECK(std::filesystem::is_empty(outside.path()));
}

TEST_CASE_METHOD(Workspace, "an archive's config is never evaluated") {
  Files members = read_tar(train("words").archive());
  members["config.json"] = Blob("import '" + (path() / "words.jsonnet").string() + "'");
  write_tar(path() / "changed.tar.gz", members);
  const Outcome outcome = run({"evaluate", "changed.tar.gz", "validation.jsonl"});
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, ContainsSubstring("invalid-archive") && ContainsSubstring("config.json"));
}

TEST_CASE_METHOD(Workspace, "from_archive keeps the old words' vectors, and learns those of new words") {
  const Run first = train("words");
  write("new.jsonl", R"({"text": "crimson", "label": "red"}
{"text": "navy", "label": "blue"})");
  const Run second = train("words", "model: {type: 'from_archive', archive_file: '" + first.archive() + R"('},
      train_data_path: 'new.jsonl', validation_data_path: 'new.jsonl',
      trainer: {num_epochs: 20, optimizer: {type: 'adam', lr: 0.1}, no_grad: ['_classification_layer']})");
  CHECK(text_of(second.folder / "vocabulary/tokens.txt") ==
        text_of(first.folder / "vocabulary/tokens.txt") + "crimson\nnavy\n");
  const std::string table = "_text_field_embedder.token_embedder_tokens.weight";
  const torch::Tensor before = first.weights().at(table);
  CHECK(second.weights().at(table).narrow(0, 0, before.size(0)).equal(before));

  std::filesystem::remove_all(first.folder);
  CHECK(parse_json(run({"evaluate", second.archive(), "new.jsonl"}).out)["accuracy"] == 1);
}

}  // namespace trainer::test
