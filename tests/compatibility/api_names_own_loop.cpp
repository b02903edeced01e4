// Every name that release 0.1.0 offered through `trainer/own_loop.h`. It must compile and link as a translation unit
// of its own, with no other header of the library. Never remove a line.

#include "trainer/own_loop.h"

#include "tests/compatibility/api_names.h"

// NOLINTBEGIN(misc-unused-using-decls): a using-declaration compiles only if the name exists.
namespace {

using trainer::AtomicFile;
using trainer::Blob;
using trainer::BuildContext;
using trainer::Code;
using trainer::Codec;
using trainer::Component;
using trainer::Config;
using trainer::ConfigData;
using trainer::Described;
using trainer::Descriptor;
using trainer::Diagnostic;
using trainer::Error;
using trainer::FactoryOf;
using trainer::Field;
using trainer::Fields;
using trainer::Files;
using trainer::Group;
using trainer::Heartbeat;
using trainer::HubModel;
using trainer::HubSettings;
using trainer::ImportFilter;
using trainer::Json;
using trainer::Keys;
using trainer::Kind;
using trainer::Module;
using trainer::Node;
using trainer::NoOptions;
using trainer::OneOrList;
using trainer::ParallelTraining;
using trainer::Path;
using trainer::Place;
using trainer::Positions;
using trainer::PretrainedFile;
using trainer::PretrainedStore;
using trainer::Progress;
using trainer::read_block;
using trainer::read_config;
using trainer::Regex;
using trainer::Registry;
using trainer::Rendezvous;
using trainer::Reporter;
using trainer::Request;
using trainer::Response;
using trainer::Severity;
using trainer::Source;
using trainer::Span;
using trainer::Spec;
using trainer::StringTable;
using trainer::Vocabulary;
using trainer::VocabularyCounter;
using trainer::Width;
// NOLINTEND(misc-unused-using-decls)

[[gnu::constructor]] void link_own_loop_functions() {
  using trainer::test::must_link;
  must_link<std::vector<Code>()>(trainer::all_codes);
  must_link<bool(const std::vector<Regex>&, std::string_view)>(trainer::any_matches);
  must_link<void(const Path&, std::string_view)>(trainer::append_file);
  must_link<void(std::optional<int64_t>, const Place&, const Width&)>(trainer::check_width);
  must_link<void(const Path&)>(trainer::create_folder);
  must_link<void(Fields&, const char*, std::optional<int64_t>&)>(trainer::describe_input_width);
  must_link<void(const Request&, const Path&, const Path&, Reporter&)>(trainer::download_once);
  must_link<std::optional<std::string>(const char*)>(trainer::environment_variable);
  must_link<Json(const Source&, const ImportFilter&)>(trainer::evaluate_jsonnet);
  must_link<bool(const Path&)>(trainer::file_exists);
  must_link<Positions(const Source&)>(trainer::find_positions);
  must_link<const Json*(const Json&, const Keys&)>(trainer::find_value);
  must_link<void(const Json&, Diagnostic&)>(trainer::from_json);
  must_link<bool(const std::vector<Diagnostic>&)>(trainer::has_errors);
  must_link<Response(const Request&)>(trainer::http_head);
  must_link<bool(const std::string&)>(trainer::is_hub_name);
  must_link<int(const std::vector<int64_t>&, const std::function<void(Group&, Reporter&)>&)>(trainer::launch);
  must_link<std::string_view(Severity)>(trainer::name_of);
  must_link<std::string_view(Code)>(trainer::name_of);
  must_link<Descriptor(const Path&)>(trainer::open_for_append);
  must_link<void(const Node&, bool&)>(trainer::read_scalar);
  must_link<void(const Node&, int64_t&)>(trainer::read_scalar);
  must_link<void(const Node&, double&)>(trainer::read_scalar);
  must_link<void(const Node&, std::string&)>(trainer::read_scalar);
  must_link<void(const Node&, Regex&)>(trainer::read_scalar);
  must_link<Source(const std::string&)>(trainer::read_source);
  must_link<Json()>(trainer::schema::boolean);
  must_link<Json(std::string_view)>(trainer::schema::component);
  must_link<void(Json&, const Json&)>(trainer::schema::constrain);
  must_link<Json(const Json&, const Json&)>(trainer::schema::either);
  must_link<std::string(std::string_view)>(trainer::schema::key_of);
  must_link<Json(const Json&)>(trainer::schema::list);
  must_link<Json(const Json&)>(trainer::schema::map);
  must_link<Json(const Json&)>(trainer::schema::nullable);
  must_link<Json(std::string_view, std::string_view)>(trainer::schema::plain);
  must_link<Json(const std::vector<Json>&)>(trainer::schema::tuple);
  must_link<Span(const Source&, int, int, int)>(trainer::span_in);
  must_link<void(Json&, const Diagnostic&)>(trainer::to_json);
  must_link<std::string(const Json&, int)>(trainer::to_text);
  must_link<std::optional<Descriptor>(const Path&)>(trainer::try_lock);
  must_link<void(const Path&, std::string_view)>(trainer::write_file);
  must_link<void(const Path&, const Json&)>(trainer::write_json);
}

}  // namespace
