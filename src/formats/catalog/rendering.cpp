#include "formats/catalog/parts.hpp"
#include "formats/compose/reader.hpp"
#include "formats/sources.hpp"
#include "model/config.hpp"
#include "model/quota.hpp"
#include "model/service.hpp"
#include "model/volume.hpp"

namespace drover::catalog {
namespace {

/// Where a reader takes a catalog's files to be. No node has it.
constexpr const char* nowhere = "/drover-catalog";

FileSet files_of(const EntrySpec& spec) {
  FileSet files;
  for (const auto& [name, bytes] : spec.files) files[name] = bytes.raw;
  return files;
}

class PartWriter {
 public:
  PartWriter(Part& part, const std::deque<Part>& all, const InstallRequest& install_request, Values& values)
      : part_(part),
        all_(all),
        install_request_(install_request),
        values_(values),
        files_(files_of(part.entry.spec), nowhere),
        // A Compose project's networks are the cluster's, so its name must be too.
        conversion_(files_, {.name = install_request.ns == default_namespace
                                         ? part.name
                                         : fmt::format("{}-{}", install_request.ns, part.name),
                             .can_seed = false}),
        diagnostics_(conversion_.diagnostics) {
    files_.ns = install_request.ns;
    files_.confines = true;
  }

  Result<> write(const RenderLookups& lookups, Rendering& result) {
    const Given whole(diagnostics_, values_.filled(part_, without_choices(), diagnostics_), "");
    if (!values_.image_of(part_).empty()) write_short_form(conversion_, whole, part_, all_, values_);
    if (values_.image_of(part_).empty() && part_.entry.root->find("image") != nullptr)
      whole.refuse("these answers leave it no image");
    write_volume_options(whole, lookups, result);
    write_body(whole);
    if (!part_.key.empty()) give_an_address(whole);
    const std::string notes = whole["notes"].text();
    if (values_.value_tokens.has_password(notes)) whole["notes"].refuse("it would show a password");
    if (!notes.empty()) result.notes.push_back(values_.value_tokens.reveal(trim(notes)));
    (void)whole.members();
    diagnostics_.report_unread();
    for (const Build& build : conversion_.builds)
      diagnostics_.refuse(build.place + ": an entry cannot build an image; publish it, and name it");
    for (Document& document : conversion_.documents) {
      values_.value_tokens.reveal_in(document, diagnostics_);
      confine(document);
      tie_in(document);
    }
    if (diagnostics_.result()) check_documents(conversion_);
    std::ranges::copy(part_.entry.warnings, std::back_inserter(result.warnings));
    for (const std::string& line : diagnostics_.warnings()) result.warnings.push_back(line);
    std::ranges::move(conversion_.documents, std::back_inserter(result.documents));
    return diagnostics_.result();
  }

 private:
  YamlNode::Ptr without_choices() const {
    const auto rest = std::make_shared<YamlNode>(*part_.entry.root);
    std::erase_if(rest->members, [](const YamlNode::Member& member) {
      return is_among(member.key, "options dependencies title description");
    });
    return rest;
  }

  void write_volume_options(const Given& whole, const RenderLookups& lookups, const Rendering& result) {
    for (const EntryOption& option : part_.entry.spec.options) {
      const std::optional<Filling> value = values_.of_option(part_, option);
      if (!value || option.type != OptionType::volume) continue;
      const auto is_it = [&](const Document& other) {
        return other.kind() == Volume::info().name && other.name() == value->text;
      };
      // A Volume that is named after the Stack was left by an earlier install.
      const bool is_borrowed = lookups.holder(Volume::info(), value->text) == Ownership::another &&
                               value->text != tidy_name(fmt::format("{}-{}", part_.name, option.name), 100);
      if (!is_borrowed && std::ranges::none_of(result.documents, is_it) &&
          std::ranges::none_of(conversion_.documents, is_it))
        conversion_.emit(Volume::info(), value->text, "", whole);
    }
  }

  void write_body(const Given& whole) {
    std::vector<YamlNode::Ptr> manifests;
    std::vector<compose::File> project;
    for (const Given& resource : whole["resources"].items()) manifests.push_back(resource.node());
    for (const std::vector<YamlNode::Ptr>& documents : part_.entry.body) {
      std::vector<YamlNode::Ptr> filled = documents;
      for (YamlNode::Ptr& document : filled) document = values_.filled(part_, document, diagnostics_);
      std::erase(filled, nullptr);
      if (!filled.empty() && compose::is_compose(*filled.front())) {
        project.push_back({folder_of(files_.resolve(nowhere, *filled.front()->file)), filled});
      } else {
        std::ranges::copy(filled, std::back_inserter(manifests));
      }
    }
    read_manifests(conversion_, manifests);
    if (!project.empty()) compose::convert(conversion_, project);
  }

  /// Adds a Service, because dependents are given the part's name as its host and a `body` may not define that name.
  void give_an_address(const Given& whole) {
    std::vector<const Document*> workloads;
    for (const Document& document : conversion_.documents) {
      if (document.kind() == "Service" && document.name() == part_.name) return;
      if (document.kind() == "Workload") workloads.push_back(&document);
    }
    if (workloads.empty() || part_.entry.body.empty() || !whole.node()->text_at({"provides", "host"}).empty()) return;
    if (workloads.size() > 1)
      return whole.warn(
          fmt::format("its dependents get the host {}, which no Service has; give one under provides", part_.name));
    const std::string label = Peek(workloads.front()->body)["spec"]["template"]["labels"]["app"].text();
    slot_at(conversion_.emit(Service::info(), part_.name, "", whole).spec(), "selector.app") =
        label.empty() ? workloads.front()->name() : label;
  }

  void confine(Document& document) {
    const Kind* kind = conversion_.kinds.of_document(document.body).value_or(nullptr);
    const std::string ns = Peek(document.body)["metadata"]["namespace"].text();
    const auto refuse = [&](std::string_view why) {
      diagnostics_.refuse(fmt::format("{}: {} {}: {}", document.place_of(""), document.kind(), document.name(), why));
    };
    if (kind != nullptr && (!kind->namespaced || kind == &Quota::info() || kind == &Catalog::info()))
      refuse("an entry cannot make one");
    if (!ns.empty() && ns != install_request_.ns) refuse("an entry makes things only in its Stack's namespace");
    if (only_adds(document.body)) refuse("an entry cannot change what is not its own");
    if (to_json(document.body).find(fmt::format("\"{}", nowhere)) != std::string::npos)
      refuse("it would write to a folder beside the entry's files; use a named volume");
  }

  void await(Document& document, const Part& other, std::set<const Part*>& seen) const {
    if (!seen.insert(&other).second) return;
    for (const std::string& name : other.workloads)
      append_at(document.spec(), "dependsOn", string_map({{"name", name}}));
    for (const auto& [key, further] : other.needs) {
      if (other.workloads.empty()) await(document, *further, seen);
    }
  }

  void tie_in(Document& document) {
    if (!is_among(document.kind(), "Workload Job")) return;
    std::set<const Part*> seen;
    for (const auto& [key, other] : part_.needs) await(document, *other, seen);
    if (!install_request_.pull_secret.empty())
      append_at(document.spec(), "template.imagePullSecrets", string_map({{"name", install_request_.pull_secret}}));
    for (const std::string& rule : install_request_.constraints)
      append_at(document.spec(), "placement.constraints", json::string(rule));
    const auto first = std::ranges::find_if(all_, [](const Part& other) { return !other.workloads.empty(); });
    if (first != all_.end() && truth_of(all_.back().entry.root->text_at({"collocate"})) == true)
      append_at(document.spec(), "placement.affinity", json::string("app==" + first->workloads.front()));
    if (document.kind() == "Workload") part_.workloads.push_back(document.name());
  }

  Part& part_;
  const std::deque<Part>& all_;
  const InstallRequest& install_request_;
  Values& values_;
  FilesInMemory files_;
  Conversion conversion_;
  Diagnostics& diagnostics_;
};

Document secret_with(const NameMap<std::string>& passwords, const InstallRequest& install_request, const Part& root) {
  Document secret{{{"apiVersion", "v1"}, {"kind", "Secret"}}, {{"", root.entry.root}}};
  slot_at(secret.body, "metadata.name") = passwords_of(install_request.stack);
  object_in(secret.body, "metadata.annotations")[kept_with_data_annotation] = root.entry.spec.name;
  secret.body["stringData"] = string_map(passwords);
  return secret;
}

Result<> write_all_parts(const std::string& id, const InstallRequest& install_request, const RenderLookups& lookups,
                         Rendering& result) {
  std::deque<Part> parts;
  TRY(gather_parts(parts, id, install_request, lookups, result.optional));
  Values values(parts, install_request, lookups, result);
  std::vector<Cause> faults;
  for (Part& part : parts) {
    result.parts.emplace_back(part.name, part.entry.spec);
    const Result<> written = PartWriter(part, parts, install_request, values).write(lookups, result);
    for (const Cause& cause : written ? std::vector<Cause>() : written.error().causes) faults.push_back(cause);
  }
  result.provided = values.all_provided_by(parts.back());
  for (auto& [key, value] : result.provided) value = values.value_tokens.reveal(value);
  if (!values.passwords.empty())
    result.documents.push_front(secret_with(values.passwords, install_request, parts.back()));
  // What else is wrong most often comes of those.
  if (std::vector<Cause> in_answers = values.finish(); !in_answers.empty()) faults = std::move(in_answers);
  if (faults.empty()) return {};
  return Failure(Error{Code::invalid, faults.front().message, faults});
}

}  // namespace

Rendering render(const std::string& id, const InstallRequest& install_request, const RenderLookups& lookups) {
  Rendering result;
  result.verdict = write_all_parts(id, install_request, lookups, result);
  return result;
}

std::string passwords_of(std::string_view stack) { return fmt::format("{}.passwords", stack); }

}  // namespace drover::catalog
