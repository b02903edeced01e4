#include "registry/evaluated_source.h"
#include "registry/regex.h"
#include "tests/support/configs.h"
#include "trainer/base/render.h"
#include "trainer/base/wording.h"

namespace trainer::test {
namespace {

Span span_of(const Config& config, const Keys& keys) {
  Place place = config.root();
  for (const std::string& key : keys) place = place / key;
  return place.diagnose(Code::wrong_type, "").span;
}

}  // namespace

TEST_CASE("a config is Jsonnet, with imports and environment variables") {
  const Scratch scratch;
  const ScopedVariable variable("TRAINER_TEST_WIDTH", "12");
  scratch.write("parts/base.libsonnet", "{ a: 1, text: importstr 'text.txt' }");
  scratch.write("parts/text.txt", "not { jsonnet");
  const std::string file = scratch.write("main.jsonnet",
                                         "\xEF\xBB\xBF(import 'parts/base.libsonnet') { b: "
                                         "std.parseInt(std.extVar('TRAINER_TEST_WIDTH')) + self.a, c: ['None'] }");
  CHECK(Config(read_source(file)).value() == parse_json(R"({"a": 1, "b": 13, "c": [null], "text": "not { jsonnet"})"));
}

TEST_CASE("a key's line is that of the definition that wins") {
  const Scratch scratch;
  const std::string base =
      scratch.write("base.libsonnet", "{\n  kept: 1,\n  replaced: 1,\n  block: { inner: 1 },\n  made: 1,\n}");
  const std::string file = scratch.write("main.jsonnet", R"(local make(x) = {
  from_function: x,
};
(import 'base.libsonnet') {
  'replaced': 2,
  block+: { added: 2 },
  chosen: if 1 > 2 then { key: 1 }
          else { key: 2 },
  called: make(3),
  [if true then 'computed']: 1,
  list: [
    1,
    [2, { deep: 3 }],
  ],
  patched: std.mergePatch({ a: 1 },
                          { a: 2 }),
} { [key]: 2 for key in ['made'] })");
  const Config config(read_source(file));
  const auto [keys, in_base, line] = GENERATE(table<Keys, bool, int>({
      {{"kept"}, true, 2},
      {{"replaced"}, false, 5},
      {{"block", "inner"}, true, 4},
      {{"block", "added"}, false, 6},
      {{"chosen", "key"}, false, 8},
      {{"called", "from_function"}, false, 2},
      {{"computed"}, false, 10},
      {{"list", "0"}, false, 12},
      {{"list", "1", "1", "deep"}, false, 13},
      {{"patched", "a"}, false, 15},  // Not known, so that of the block.
      {{"made"}, false, 17},
  }));
  CAPTURE(keys);
  CHECK(span_of(config, keys).file == (in_base ? base : file));
  CHECK(span_of(config, keys).line == line);
}

TEST_CASE("Jsonnet's own errors have a file and a line") {
  const auto [text, line, message] = GENERATE(table<std::string, int, std::string>({
      {"{\n  a: 1\n  b: 2 }", 3, "expected a comma"},
      {"{\n  a: missing }", 2, "Unknown variable: missing"},
      {"{\n\n  a: std.extVar('TRAINER_TEST_UNSET') }", 3, "TRAINER_TEST_UNSET"},
      {"{\n  a: std.parseInt('x') }", 2, "not a base 10 integer"},
      {"{\n  a: import 'absent.libsonnet' }", 2, "No such file"},
      {"[1]", 0, "a config is an object"},
  }));
  const Diagnostic error = error_from([&] { const Config config({"c.jsonnet", text}); });
  CHECK(error.code == Code::invalid_config);
  CHECK(error.span.file == "c.jsonnet");
  CHECK(error.span.line == line);
  CHECK_THAT(error.message, ContainsSubstring(message));
}

TEST_CASE("overrides take dotted keys, and have source locations of their own") {
  const Config config({"c.jsonnet", "{ a: { b: 1, c: 2 }, list: [1, { d: 1 }], short: 'adam' }"},
                      {"{'a.b': 1 + 4, 'list.1.d': 6, 'short.lr': 7, 'new.key': 8}", "{'a.e': { f: 9 }}"});
  CHECK(config.value() == parse_json(R"({"a": {"b": 5, "c": 2, "e": {"f": 9}}, "list": [1, {"d": 6}],
                                          "short": {"type": "adam", "lr": 7}, "new": {"key": 8}})"));
  CHECK(config.take_findings().empty());
  CHECK(span_of(config, {"a", "b"}).file == "--overrides");
  CHECK(span_of(config, {"new"}).file == "--overrides");
  CHECK(span_of(config, {"a", "e", "f"}).column == 11);
  CHECK(span_of(config, {"a", "c"}).file == "c.jsonnet");
}

TEST_CASE("an override that replaces a block says what it drops") {
  const Config config({"c.jsonnet", "{ a: { b: 1, c: 2 } }"}, {"{a: {b: 3}}"});
  CHECK(config.value() == parse_json(R"({"a": {"b": 3}})"));
  const std::vector<Diagnostic> findings = config.take_findings();
  REQUIRE(codes_of(findings) == Strings{"replaced-block"});
  CHECK_THAT(findings[0].message, ContainsSubstring("drops `c`"));
}

TEST_CASE("an override with invalid syntax or an impossible path is an error") {
  const std::string overrides = GENERATE("{'list.2': 1}", "{'list.x': 1}", "{'list.': 1}",
                                         "{'list.99999999999999999999': 1}", "{'number.key': 1}", "number 2", "[1]");
  CAPTURE(overrides);
  const Diagnostic error = error_from(
      [&] { std::ignore = Config({"c.jsonnet", "{ list: [1, 2], number: 1 }"}, {overrides}).take_findings(); });
  CHECK(error.code == Code::invalid_override);
}

TEST_CASE("a default-constructed regex matches nothing") {
  CHECK_FALSE(Regex().matches("a"));
  CHECK(Regex().find_all("a").empty());
}

TEST_CASE("a diagnostic looks as rustc's do, and survives JSON") {
  const Config config({"c.jsonnet", "{\n  /* é */ block: 1,\n}"});
  Diagnostic diagnostic =
      (config.root() / "block").diagnose(Code::wrong_type, "headline").with_note("fact").with_help("change");
  diagnostic.label = "label";
  const std::string expected = R"(error[wrong-type]: headline
  --> c.jsonnet:2:12, at block
   |
 2 |   /* é */ block: 1,
   |           ^^^^^ label
   = note: fact
   = help: change)";
  CHECK(render(diagnostic) == expected);
  CHECK(render(Json(diagnostic).get<Diagnostic>()) == expected);
}

TEST_CASE("an override may be KEY=VALUE, whose value is a string unless it looks like a literal") {
  const auto value_of = [](const std::string& text) {
    const Config config({"test.jsonnet", "{a: {b: 1, c: 2}}"}, {"a.b=" + text});
    CHECK(config.value().at("a").at("c") == 2);
    return config.value().at("a").at("b");
  };
  for (const char* json : {"3", "-1e-4", "true", "null", "[-1, -1]", "\"3\"", R"({"x": 1})"}) {
    CHECK(value_of(json) == parse_json(json));
  }
  for (const char* text : {"data/a b.csv", "+accuracy", "-loss", "007", "x=y", "it's", "", "std.extVar"}) {
    CHECK(value_of(text) == text);
  }
  CHECK(value_of("['a', 'b']") == Json{"a", "b"});
  CHECK(Config({"test.jsonnet", "{}"}, {"local x=3; {a: x}"}).value().at("a") == 3);
}

TEST_CASE("a count that rounds up to 1000 takes the next unit") {
  CHECK(abbreviated(999'400) == "999 k");
  CHECK(abbreviated(999'600) == "1.0 M");
  CHECK(abbreviated(999'960'000) == "1.0 G");
}

TEST_CASE("plain data has the value and the positions that Jsonnet gives it") {
  const std::string text = GENERATE(
      R"({"a": [1, -0, 1.0, -2.5e-3, 1e19, 0.1, [true, null]], "b": {"": "\u00e9\ud83d\ude00\n\"", "c.d": []}})",
      "// A comment.\n{\n  a: 'it\\'s é',\n  'b': [{c: -1},\n   2,],\n}", "{a: '\xFF'}",
      // These only look like data.
      "{a:: 1, b: 2}", "{a+: [1], b: --1, c: !true}", "{local x = 1, ['a']: 2}", "{a: @'\\n', b: |||\n x\n|||}");
  CAPTURE(text);
  const Source source{"a.jsonnet", text};
  const auto spans_of = [](const Positions& positions) {
    Json spans;
    for (const auto& [keys, at] : positions) {
      spans.push_back({keys, at.file, at.line, at.column, at.length, at.excerpt});
    }
    return to_text(spans);
  };
  const EvaluatedSource evaluation = evaluate_source(source);
  CHECK(to_text(evaluation.value) == to_text(evaluate_jsonnet(source)));
  CHECK(spans_of(evaluation.positions) == spans_of(find_positions(source)));
}

}  // namespace trainer::test
