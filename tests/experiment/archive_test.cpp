#include "tests/support/http_server.h"
#include "tests/support/runs.h"
#include "trainer/io/tar.h"

namespace trainer::test {
namespace {

/// Writes `changed.tar.gz`, whose JSON file `member` has been through a JSON merge patch.
void patch_archive(const Workspace& workspace, const Path& archive, const std::string& member, const Json& patch) {
  Files members = read_tar(archive);
  Json value = parse_json(members.at(member).view());
  value.merge_patch(patch);
  members[member] = Blob(to_text(value));
  write_tar(workspace / "changed.tar.gz", members);
}

}  // namespace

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
  for (const char* place : {"/format_version", "/vocabulary_sizes/labels", "/parameters/0/size"}) {
    Json changed = parse_json(members.at("meta.json").view());
    changed.at(Json::json_pointer(place)) = 1e36;
    CHECK_THAT(refusal("meta.json", to_text(changed)), ContainsSubstring("must be a 64-bit integer, but is 1e+36"));
  }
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
  // Training writes a file for each namespace.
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

TEST_CASE_METHOD(Workspace, "an archive's vocabulary and weights must agree in size") {
  const Run result = train("words");
  const std::string words = text_of(result.folder / "vocabulary/tokens.txt");
  // The first release did not record the sizes.
  patch_archive(*this, result.archive(), "meta.json", {{"vocabulary_sizes", nullptr}});
  for (Files members : {read_tar(result.archive()), read_tar(path() / "changed.tar.gz")}) {
    for (const std::string& changed : {words + "surplus\n", words.substr(0, words.rfind('\n', words.size() - 2) + 1)}) {
      members["vocabulary/tokens.txt"] = Blob(changed);
      write_tar(path() / "resized.tar.gz", members);
      const Outcome outcome = run({"predict", "resized.tar.gz", "validation.jsonl"});
      CHECK(outcome.status == 2);
      CHECK_THAT(outcome.err, ContainsSubstring("error[size-mismatch]"));
    }
  }
}

TEST_CASE_METHOD(Workspace, "an archive of ours opens no other file or URL") {
  const HttpServer server([](const HttpRequest&) { return HttpReply{404}; });
  const ScopedVariable endpoint("HF_ENDPOINT", server.url());
  const ScopedVariable direct("no_proxy", "127.0.0.1");
  const std::string archive = train("words").archive();
  const auto earlier = [](const std::string& file) {
    return Json{{"model", {{"type", "from_archive"}, {"archive_file", file}}}};
  };
  const auto tokenizer = [](const std::string& name) {
    return Json{{"dataset_reader", {{"tokenizer", {{"type", "pretrained_transformer"}, {"model_name", name}}}}}};
  };
  for (const Json& patch :
       {earlier(archive), earlier(server.url() + "/a.tar.gz"), tokenizer("bert"), tokenizer("org/model")}) {
    CAPTURE(to_text(patch));
    patch_archive(*this, archive, "config.json", patch);
    const Outcome outcome = run({"predict", "changed.tar.gz", "validation.jsonl"});
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.err, ContainsSubstring("error[invalid-archive]"));
  }
  CHECK(server.requests().empty());
}

TEST_CASE_METHOD(Workspace, "predict and evaluate need no data loader from the archive") {
  const Run result = train("words");
  const std::string predictions = run({"predict", result.archive(), "validation.jsonl"}).out;
  for (const Json& loader : {Json(), Json{{"type", "multitask"}, {"scheduler", {{"batch_size", 4}}}}}) {
    patch_archive(*this, result.archive(), "config.json", {{"data_loader", loader}});
    CHECK(run({"predict", "changed.tar.gz", "validation.jsonl"}).out == predictions);
    const Outcome scored = run({"evaluate", "changed.tar.gz", "validation.jsonl"});
    CHECK_THAT(scored.err, ContainsSubstring("note[ignored-key]"));
    CHECK(parse_json(scored.out)["accuracy"] == result.metrics()["best_validation_accuracy"]);
  }
}

}  // namespace trainer::test
