// One libFuzzer target for each reader, chosen by DROVER_READER. Zero bytes part the input into several files.

#include "api/rest/objects/protobuf.hpp"
#include "base/json_patch.hpp"
#include "base/json_path.hpp"
#include "catalog/index.hpp"
#include "catalog/minisign.hpp"
#include "catalog/vetting.hpp"
#include "formats/compose/variables.hpp"
#include "formats/docker_build/ignore_file.hpp"
#include "formats/files_in_memory.hpp"
#include "formats/git_ignore.hpp"
#include "formats/sources.hpp"
#include "formats/to_kubernetes/writer.hpp"
#include "model/schema.hpp"

namespace drover {
namespace {

/// `start` keeps the input to one format, and is left out for Kubernetes' and Drover's own.
void read_files(std::string_view start, std::string_view input) {
  constexpr std::array names{"f.yaml", ".env", "other.yaml", "site/file"};
  NameMap<std::string> files;
  for (std::size_t i = 0; const std::string_view part : split(input, '\0')) files[names.at(i++ % names.size())] = part;
  if (files["f.yaml"].find(split(start, ':').front()) == std::string::npos) files["f.yaml"].insert(0, start);
  FilesInMemory machine(std::move(files), "/p");
  machine.node = input.size() % 2 == 0 ? "" : "n1";
  Conversion conversion(machine, {});
  if (!read_sources(conversion, {"f.yaml"})) return;
  check_documents(conversion);
  if (!conversion.diagnostics.result()) return;
  // What is printed must read back as it was.
  for (const Document& document : conversion.documents) {
    const auto again = parse_yaml(to_yaml(document.body, YamlStyle::compact), "printed");
    ensure(again && to_json(yaml_to_json(*again->front())) == to_json(document.body));
  }
  for (const json::object& manifest : to_kubernetes::write(conversion)) (void)to_yaml(manifest);
}

void read_catalog(std::string_view input) {
  constexpr std::array names{"a.yaml", "b.yaml", "index.json", "index.json.minisig"};
  catalog::Fetched fetched;
  for (std::size_t i = 0; const std::string_view part : split(input, '\0'))
    fetched.files[names.at(i++ % names.size())] = part;
  (void)catalog::vet(Catalog(), fetched, {});
  (void)catalog::Index::parse(input);
  (void)catalog::verify(input, input, {});
}

/// A schema, a document and a patch, each as YAML.
void read_custom(std::string_view input) {
  const auto documents = parse_yaml(input, "f");
  if (!documents || documents->size() < 3) return (void)document_from_protobuf(input);
  const json::value schema = yaml_to_json(*documents->at(0));
  json::value document = yaml_to_json(*documents->at(1));
  const json::value patch = yaml_to_json(*documents->at(2));
  ValidationErrors faults("", Source::user);
  check_schema(Peek(schema).members(), faults);
  strategic_patch(document, Peek(patch).members());
  if (!json_patch(document, patch)) return;
  (void)value_at(document, Peek(schema)["description"].text());
  (void)prune_to(Peek(schema), document);
  fill_defaults(Peek(schema), document);
  check_against(Peek(schema), document, nullptr, faults);
}

void read(std::string_view reader, std::string_view input) {
  if (reader == "compose") read_files("services:\n", input);
  if (reader == "kubernetes") read_files("", input);
  if (reader == "nanocl") read_files("ApiVersion: v0.14\n", input);
  if (reader == "catalog") read_catalog(input);
  if (reader == "custom") read_custom(input);
  if (reader == "dotenv") (void)compose::read_dotenv(input, [](const std::string&) { return std::nullopt; });
  if (reader == "gitignore") (void)GitIgnore(input).ignores(input, true);
  if (reader == "dockerignore")
    (void)IgnoreFile::parse(input, "f").map([&](const IgnoreFile& rules) { return rules.matches(input); });
}

}  // namespace
}  // namespace drover

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  drover::read(DROVER_READER, {bytes, size});
  return 0;
}
