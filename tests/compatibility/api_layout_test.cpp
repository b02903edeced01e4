// A plugin has the layouts, virtual tables and inline code of the public headers compiled in. So a change to their code
// needs a new `TRAINER_PLUGIN_API`, by which the loader refuses the plugins that were built before it.

#include <fmt/format.h>

#include <map>
#include <stdexcept>

#include "registry/plugin_api.h"
#include "tests/compatibility/api_headers.h"
#include "tests/support/paths.h"
#include "trainer/base/stable_hash.h"
#include "trainer/base/wording.h"

namespace trainer::test::api {
namespace {

using Digests = std::map<std::string, std::string>;

/// The content of `api_layout.json`.
struct LayoutRecord {
  int api = 0;
  int released = 0;  ///< The highest API number that a release has had.
  Digests digests;   ///< By header.
};

std::string digest_of(std::string_view source) {
  return fmt::format("{:016x}", stable_hash(join(code_tokens(source), " ")));
}

/// The record for `digests` under the number `api`. `amend` asserts that the recorded number is not yet released.
/// Throws if plugins that were built against the recorded headers could be loaded by mistake.
LayoutRecord next_record(const LayoutRecord& recorded, int api, const Digests& digests, bool amend) {
  if (api > recorded.api) return {api, recorded.api, digests};
  if (api < recorded.api) throw std::runtime_error("TRAINER_PLUGIN_API must never be lowered");
  if (digests == recorded.digests) return recorded;
  if (api <= recorded.released) {
    throw std::runtime_error(fmt::format("plugin API {} is released: raise TRAINER_PLUGIN_API", api));
  }
  if (!amend) {
    throw std::runtime_error(fmt::format(
        "plugin API {} is recorded: raise TRAINER_PLUGIN_API, or use TRAINER_RECORD_API=amend if no release has it",
        api));
  }
  return {api, recorded.released, digests};
}

Strings changed_headers(const Digests& before, const Digests& after) {
  Digests all = before;
  all.insert(after.begin(), after.end());
  Strings changed = keys_of(all);
  std::erase_if(changed, [&](const std::string& header) {
    return before.contains(header) && after.contains(header) && before.at(header) == after.at(header);
  });
  return changed;
}

}  // namespace

TEST_CASE("the public layout is the one recorded for this plugin API") {
  const Path file = Path(kSourceFolder) / "tests/compatibility/api_layout.json";
  const Json stored = json_in(file);
  LayoutRecord record{stored.at("api").get<int>(), stored.at("released").get<int>(),
                      stored.at("digests").get<Digests>()};
  const int api = std::stoi(TRAINER_PLUGIN_API);
  Digests digests;
  for (const std::string& header : public_headers()) digests[header] = digest_of(source_text(header));

  if (const auto mode = environment_variable("TRAINER_RECORD_API")) {
    REQUIRE((*mode == "new" || *mode == "amend"));
    record = next_record(record, api, digests, *mode == "amend");
    write_json(file, {{"api", record.api}, {"released", record.released}, {"digests", record.digests}});
  }

  INFO(
      "After a change to the code of a public header, raise TRAINER_PLUGIN_API in registry/plugin_api.h and run\n"
      "  TRAINER_RECORD_API=new scripts/test -R 'public layout'\n"
      "If no release has the current number yet, keep it and use TRAINER_RECORD_API=amend. See CONTRIBUTING.md.");
  const Strings changed = changed_headers(record.digests, digests);
  INFO("changed: " << quote_all(changed));
  CHECK(changed.empty());
  CHECK(api == record.api);
}

TEST_CASE("a header's digest follows its code, and ignores comments and white space") {
  const std::string digest = digest_of("struct A { int a; int b; virtual void f(int); virtual void g(); };");
  CHECK(digest == digest_of("#include <map>  // Why.\n/// It's \"A\".\nstruct A{\n  int a;  ///< One.\n\tint/* b\n */b;"
                            "virtual \\\n void f( int );virtual void g();\r\n};\n"));
  for (const char* changed : {
           "struct A { int b; int a; virtual void f(int); virtual void g(); };",
           "struct A { int a; float b; virtual void f(int); virtual void g(); };",
           "struct A { int a; int b; virtual void g(); virtual void f(int); };",
           "struct A { int a; int b; virtual void f(int); virtual void g(); virtual void h(); };",
           "struct A { int a; int b; virtual void f(int&); virtual void g(); };",
           "struct A { int a; int b; void f(int); virtual void g(); };",
       }) {
    INFO(changed);
    CHECK(digest != digest_of(changed));
  }
}

TEST_CASE("no literal in a header hides the code after it from the digest") {
  const std::string literal = GENERATE("\"http://a\"", R"("\"//")", "'\"'", "1'000", "R\"x()\" //)x\"");
  CHECK(code_tokens("a = " + literal + "; b  // '\"") == Strings{"a", "=", literal, ";", "b"});
}

TEST_CASE("a changed layout is recorded only under a new or unreleased number") {
  const Digests before = {{"a.h", "1"}};
  const Digests after = {{"a.h", "2"}};
  const LayoutRecord released{.api = 2, .released = 2, .digests = before};
  const LayoutRecord unreleased{.api = 2, .released = 1, .digests = before};

  CHECK_THROWS_WITH(next_record(released, 2, after, false), ContainsSubstring("2 is released"));
  CHECK_THROWS_WITH(next_record(released, 2, after, true), ContainsSubstring("2 is released"));
  CHECK_THROWS_WITH(next_record(unreleased, 2, after, false), ContainsSubstring("2 is recorded"));
  CHECK_THROWS_WITH(next_record(unreleased, 1, after, true), ContainsSubstring("lowered"));
  CHECK(next_record(released, 2, before, false).digests == before);
  CHECK(next_record(unreleased, 2, after, true).digests == after);

  const LayoutRecord raised = next_record(unreleased, 3, after, false);
  CHECK(raised.api == 3);
  CHECK(raised.released == 2);
  CHECK(raised.digests == after);
}

}  // namespace trainer::test::api
