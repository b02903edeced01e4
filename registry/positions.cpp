// Jsonnet keeps no positions in its output. So we evaluate the config a second time, with a hidden field beside
// each field that holds its position. When one definition overrides another, its marker overrides the other's too.

#include "registry/positions.h"

#include <fmt/format.h>
#include <parser.h>
#include <pass.h>

#include <algorithm>

#include "registry/limits.h"
#include "trainer/base/wording.h"

namespace trainer {
namespace {

namespace ast = jsonnet::internal;

/// Turns a value into {key: {at: marker, inside: ...}}.
constexpr std::string_view kCollect = R"(
  local collect(value) =
    if std.isObject(value) then {
      [key]: { at: if std.objectHasAll(value, '@at ' + key) then value['@at ' + key] else {}, inside: collect(value[key]) }
      for key in std.objectFields(value)
    } else if std.isArray(value) then {
      ['' + i]: { at: {}, inside: collect(value[i]) } for i in std.range(0, std.length(value) - 1)
    } else {};
)";

/// Adds the markers to one file. A marker maps "" to the key's span, and "0" or "0.1" to those of list items.
class Marker final : public ast::CompilerPass {
 public:
  Marker(ast::Allocator& allocator, const Source& source, std::vector<Span>& spans)
      : CompilerPass(allocator), source_(source), spans_(spans) {
    for (size_t i = 0; i < source.text.size(); ++i) {
      if (source.text[i] == '\n') line_starts_.push_back(i + 1);
    }
  }

  std::string marked_text() {
    std::ranges::stable_sort(insertions_, {}, &Insertion::offset);
    std::string text;
    size_t copied = 0;
    for (const Insertion& insertion : insertions_) {
      text += source_.text.substr(copied, insertion.offset - copied) + insertion.text;
      copied = insertion.offset;
    }
    return text + source_.text.substr(copied);
  }

  using CompilerPass::visit;

  void visit(ast::Object* object) override {
    for (const ast::ObjectField& field : object->fields) {
      if (field.kind == ast::ObjectField::LOCAL || field.kind == ast::ObjectField::ASSERT) continue;
      const ast::LocationRange& key =
          field.kind == ast::ObjectField::FIELD_ID ? field.idLocation : field.expr1->location;
      const std::string name = field.kind == ast::ObjectField::FIELD_ID ? "'" + text_of(key) + "'" : text_of(key);
      Json marker = {{"", add_span(key)}};
      if (!field.superSugar) mark_items(field.expr2, "", marker);
      insertions_.push_back(
          {offset_of(object->location.begin) + 1,
           fmt::format("[local key = ({}); if key != null then '@at ' + key]:: {},", name, to_text(marker))});
    }
    CompilerPass::visit(object);
  }

  /// A comprehension cannot hold hidden fields, so they are added to its result.
  void visit(ast::ObjectComprehension* object) override {
    const auto field = std::ranges::find(object->fields, ast::ObjectField::FIELD_EXPR, &ast::ObjectField::kind);
    insertions_.push_back({offset_of(object->location.begin), "(local made = "});
    CompilerPass::visit(object);
    insertions_.push_back(
        {offset_of(object->location.end),
         fmt::format(
             "; std.foldl(function(all, key) all + {{ ['@at ' + key]:: {{ '': {} }} }}, std.objectFields(made), made))",
             add_span(field->expr1->location))});
  }

  /// `base { ... }` becomes `(base + { ... })`, which stays valid when the right side is wrapped.
  void visit(ast::ApplyBrace* apply) override {
    insertions_.push_back({offset_of(apply->location.begin), "("});
    expr(apply->left);
    insertions_.push_back({offset_of(apply->right->location.begin), "+"});
    expr(apply->right);
    insertions_.push_back({offset_of(apply->right->location.end), ")"});
  }

 private:
  struct Insertion {
    size_t offset;
    std::string text;
  };

  void mark_items(const ast::AST* value, const std::string& prefix, Json& marker) {
    const auto* list = dynamic_cast<const ast::Array*>(value);
    for (size_t i = 0; list != nullptr && i < list->elements.size(); ++i) {
      marker[prefix + std::to_string(i)] = add_span(list->elements[i].expr->location);
      mark_items(list->elements[i].expr, fmt::format("{}{}.", prefix, i), marker);
    }
  }

  size_t add_span(const ast::LocationRange& range) {
    const size_t length = range.begin.line == range.end.line ? range.end.column - range.begin.column : 1;
    spans_.push_back(span_in(source_, static_cast<int>(range.begin.line), static_cast<int>(range.begin.column),
                             static_cast<int>(length)));
    return spans_.size() - 1;
  }

  [[nodiscard]] size_t offset_of(const ast::Location& at) const { return line_starts_.at(at.line - 1) + at.column - 1; }

  [[nodiscard]] std::string text_of(const ast::LocationRange& range) const {
    return source_.text.substr(offset_of(range.begin), offset_of(range.end) - offset_of(range.begin));
  }

  const Source& source_;
  std::vector<Span>& spans_;
  std::vector<size_t> line_starts_{0};
  std::vector<Insertion> insertions_;
};

std::string with_markers(const Source& source, std::vector<Span>& spans) {
  try {
    ast::Allocator allocator;
    ast::Tokens tokens = ast::jsonnet_lex(source.name, source.text.c_str());
    ast::AST* root = ast::jsonnet_parse(&allocator, tokens);
    Marker marker(allocator, source, spans);
    marker.expr(root);
    return marker.marked_text();
  } catch (const ast::StaticError&) {
    return source.text;  // Not Jsonnet: a file for `importstr`.
  }
}

void collect_positions(const Json& tree, const Keys& parent, const std::vector<Span>& spans, Positions& positions) {
  for (const auto& [key, entry] : tree.items()) {
    Keys keys = parent;
    keys.push_back(key);
    for (const auto& [item, span] : entry.at("at").items()) {
      Keys item_keys = keys;
      if (!item.empty()) std::ranges::copy(split(item, '.'), std::back_inserter(item_keys));
      positions[item_keys] = spans.at(span.get<size_t>());
    }
    collect_positions(entry.at("inside"), keys, spans, positions);
  }
}

/// Returns a list of `[keys, file, line, column, length, excerpt]`, since only JSON comes back from the child process.
Json evaluate_positions(const Source& source) {
  std::vector<Span> spans;
  const auto mark = [&spans](const Source& file) { return with_markers(file, spans); };
  const Json tree = evaluate_jsonnet({source.name, fmt::format("{} collect({}\n)", kCollect, mark(source))}, mark);
  Positions positions;
  collect_positions(tree, {}, spans, positions);
  Json list = Json::array();
  for (const auto& [keys, span] : positions) {
    list.push_back(Json::array({keys, span.file, span.line, span.column, span.length, span.excerpt}));
  }
  return list;
}

}  // namespace

Positions find_positions(const Source& source) {
  Positions positions;
  try {
    for (const Json& entry : within_limits(source, [&] { return evaluate_positions(source); })) {
      positions[entry[0].get<Keys>()] = {entry[1], entry[2], entry[3], entry[4], entry[5]};
    }
  } catch (const std::exception&) {
    return {};  // The markers can break a config that lists its hidden fields. Messages then give only config paths.
  }
  return positions;
}

}  // namespace trainer
