#include "registry/evaluated_source.h"

#include <parser.h>
#include <string_utils.h>

#include <algorithm>
#include <cmath>

#include "registry/limits.h"
#include "trainer/base/json_codec.h"

namespace trainer {
namespace {

namespace ast = jsonnet::internal;

struct NeedsEvaluation {};

/// Reads a syntax tree of objects, lists and literals. Anything else throws `NeedsEvaluation`.
class LiteralReader {
 public:
  LiteralReader(const Source& source, Positions& positions) : source_(source), positions_(positions) {}

  Json read(const ast::AST* node) {
    if (const auto* object = dynamic_cast<const ast::Object*>(node)) return read_object(*object);
    if (const auto* list = dynamic_cast<const ast::Array*>(node)) {
      Json items = Json::array();
      for (const auto& item : list->elements) {
        items.push_back(read_at(std::to_string(items.size()), item.expr->location, item.expr));
      }
      return items;
    }
    if (const auto* flag = dynamic_cast<const ast::LiteralBoolean*>(node)) return flag->value;
    if (node->type == ast::AST_LITERAL_NULL) return nullptr;
    if (node->type == ast::AST_LITERAL_STRING) return read_string(node);
    const auto* sign = dynamic_cast<const ast::Unary*>(node);
    const bool is_negated = sign != nullptr && sign->op == ast::UOP_MINUS;
    const auto* number = dynamic_cast<const ast::LiteralNumber*>(is_negated ? sign->expr : node);
    if (number == nullptr || !std::isfinite(number->value)) throw NeedsEvaluation();
    return parse_json(ast::jsonnet_unparse_number(is_negated ? -number->value : number->value));
  }

 private:
  static std::string read_string(const ast::AST* node) {
    using enum ast::LiteralString::TokenKind;
    const auto* text = dynamic_cast<const ast::LiteralString*>(node);
    if (text == nullptr || (text->tokenKind != SINGLE && text->tokenKind != DOUBLE)) throw NeedsEvaluation();
    // Through Jsonnet's own output, which decides what becomes of bytes that are not UTF-8.
    const ast::UString unescaped = ast::jsonnet_string_unescape(text->location, text->value);
    return parse_json(ast::encode_utf8(ast::jsonnet_string_unparse(unescaped, /*single=*/false)));
  }

  Json read_object(const ast::Object& object) {
    using Field = ast::ObjectField;
    Json fields = Json::object();
    for (const Field& field : object.fields) {
      const bool is_id = field.kind == Field::FIELD_ID;
      const bool is_plain = field.hide == Field::INHERIT && !field.superSugar && !field.methodSugar;
      if (!is_plain || (!is_id && field.kind != Field::FIELD_STR)) throw NeedsEvaluation();
      const std::string key = is_id ? ast::encode_utf8(field.id->name) : read_string(field.expr1);
      if (fields.contains(key)) throw NeedsEvaluation();
      fields[key] = read_at(key, is_id ? field.idLocation : field.expr1->location, field.expr2);
    }
    return fields;
  }

  Json read_at(std::string key, const ast::LocationRange& range, const ast::AST* node) {
    keys_.push_back(std::move(key));
    const size_t length = range.begin.line == range.end.line ? range.end.column - range.begin.column : 1;
    positions_[keys_] = span_in(source_, static_cast<int>(range.begin.line), static_cast<int>(range.begin.column),
                                static_cast<int>(length));
    Json value = read(node);
    keys_.pop_back();
    return value;
  }

  const Source& source_;
  Positions& positions_;
  Keys keys_;
};

/// Returns nothing for a source that needs evaluating, or has an error, which Jsonnet then reports.
std::optional<EvaluatedSource> read_plain_data(const Source& source) {
  // Small enough to need no limits on time, memory and recursion.
  const auto brackets = std::ranges::count(source.text, '[') + std::ranges::count(source.text, '{');
  if (source.text.size() >= size_t{1} << 20U || brackets >= 500) return std::nullopt;
  try {
    ast::Allocator allocator;
    ast::Tokens tokens = ast::jsonnet_lex(source.name, source.text.c_str());
    EvaluatedSource data;
    data.value = LiteralReader(source, data.positions).read(ast::jsonnet_parse(&allocator, tokens));
    return data;
  } catch (const NeedsEvaluation&) {
    return std::nullopt;
  } catch (const ast::StaticError&) {
    return std::nullopt;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace

EvaluatedSource evaluate_source(const Source& source) {
  if (std::optional<EvaluatedSource> data = read_plain_data(source)) return std::move(*data);
  return {within_limits(source, [&] { return evaluate_jsonnet(source); }), find_positions(source)};
}

}  // namespace trainer
