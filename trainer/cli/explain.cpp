#include <fmt/format.h>

#include <iostream>

#include "trainer/base/explanations.h"
#include "trainer/base/wording.h"
#include "trainer/cli/commands.h"

namespace trainer {
namespace {

/// The code named `query`, or else the codes whose PyTorch error text contains `query` or is contained in it.
std::vector<Code> codes_for(const std::string& query) {
  std::vector<Code> codes;
  for (const Code code : all_codes()) {
    if (name_of(code) == query) return {code};
    const auto overlaps = [&](std::string_view text) {
      return query.find(text) != std::string::npos ||
             (query.find(' ') != std::string::npos && text.find(query) != std::string_view::npos);
    };
    if (std::ranges::any_of(explanation_of(code).replaces, overlaps)) codes.push_back(code);
  }
  return codes;
}

void print_explanation(Code code) {
  const Explanation explanation = explanation_of(code);
  std::cout << fmt::format("{}\n\nCause: {}\n\nRemedy: {}\n\n", name_of(code), explanation.cause, explanation.remedy);
  for (const std::string_view text : explanation.replaces) {
    std::cout << fmt::format("In PyTorch or AllenNLP: \"{}\"\n\n", text);
  }
}

void run_explain(const std::string& query) {
  std::vector<std::string> names;
  for (const Code code : all_codes()) names.emplace_back(name_of(code));
  if (query.empty()) {
    std::cout << join(names, "\n") << '\n';
    return;
  }
  const std::vector<Code> codes = codes_for(query);
  if (codes.empty()) {
    throw Error(Diagnostic(Code::out_of_range, fmt::format("there is no code `{}`", query))
                    .with_help(suggest(query, names, "codes")));
  }
  std::ranges::for_each(codes, print_explanation);
}

}  // namespace

void add_explain_command(CLI::App& app) {
  const auto query = std::make_shared<std::string>();
  CLI::App& command =
      *app.add_subcommand("explain", "Give the cause and the remedy of a diagnostic code, or list the codes");
  command.footer("Example: trainer explain unused-pretrained");
  command.add_option("code", *query, "A code, or the text of an error from PyTorch")->type_name("TEXT");
  command.callback([query] { run_explain(*query); });
}

}  // namespace trainer
