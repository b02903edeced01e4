// Every name that release 0.1.0 offered through `trainer/testing.h`. It must compile and link as a translation unit of
// its own, with no other header of the library. Never remove a line.

#include "trainer/testing.h"

#include "tests/compatibility/api_names.h"

// NOLINTBEGIN(misc-unused-using-decls): a using-declaration compiles only if the name exists.
namespace {

using trainer::Code;
using trainer::ContractOptions;
using trainer::Diagnostic;
using trainer::Error;
using trainer::Json;
using trainer::Severity;
using trainer::Span;
// NOLINTEND(misc-unused-using-decls)

[[gnu::constructor]] void link_testing_functions() {
  using trainer::test::must_link;
  must_link<std::vector<Code>()>(trainer::all_codes);
  must_link<std::vector<Diagnostic>(const ContractOptions&)>(trainer::check_contract);
  must_link<void(const Json&, Diagnostic&)>(trainer::from_json);
  must_link<bool(const std::vector<Diagnostic>&)>(trainer::has_errors);
  must_link<std::string_view(Severity)>(trainer::name_of);
  must_link<std::string_view(Code)>(trainer::name_of);
  must_link<std::string(const Diagnostic&, bool)>(trainer::render);
  must_link<void(Json&, const Diagnostic&)>(trainer::to_json);
  must_link<std::string(const Json&, int)>(trainer::to_text);
}

}  // namespace
