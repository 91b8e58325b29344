#include "cli/output.hpp"
#include "cli/sources.hpp"
#include "formats/to_kubernetes/writer.hpp"

namespace drover {

Exit run_convert(FileOptions options, std::string target, bool is_strict) {
  const Kinds kinds;
  CO_TRY_LET(sources, co_await read_files(nullptr, kinds, std::move(options)));
  Conversion& conversion = *sources.conversion;
  Findings& findings = conversion.findings;
  for (const Build& build : conversion.builds)
    findings.notes.push_back(
        fmt::format("{}: note: {} is not built here; apply builds it from the Compose file", build.place, build.image));
  check_documents(conversion);
  std::vector<json::object> documents;
  if (target != "kubernetes") {
    for (const Document& document : conversion.documents) documents.push_back(document.body);
  } else if (findings.result()) {
    documents = to_kubernetes::write(conversion);
  }
  const Result<> told = tell_findings(findings.warnings(), findings.notes, is_strict);
  CO_TRY(findings.result());
  CO_TRY(told);
  for (const json::object& document : documents)
    print(fmt::format("{}{}", &document == &documents.front() ? "" : "---\n", to_yaml(document, YamlStyle::compact)));
  co_return exit_code::done;
}

}  // namespace drover
