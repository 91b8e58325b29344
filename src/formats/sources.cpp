#include "formats/sources.hpp"

#include "formats/compose/reader.hpp"
#include "formats/kubernetes/reader.hpp"
#include "formats/manifest.hpp"
#include "formats/nanocl/reader.hpp"

namespace drover {
namespace {

using Sort = FileInfo::Sort;

bool has_manifest_ending(const std::string& name) {
  const std::string lower = lowercase(name);
  return lower.ends_with(".yaml") || lower.ends_with(".yml") || lower.ends_with(".json") || lower == "statefile";
}

/// A file is called by its stem, unless that says nothing.
std::string stack_name_for(const std::string& path, Sort sort) {
  const std::string name = last_part_of(path);
  const std::string stem = sort == Sort::folder ? name : name.substr(0, name.rfind('.'));
  const bool is_generic = is_among(lowercase(stem), "statefile manifest manifests k8s kubernetes deploy drover");
  return tidy_name(is_generic && folder_of(path) != "/" ? last_part_of(folder_of(path)) : stem);
}

/// The name of the Helm release that all the workloads are labelled with. Other kinds may point at another's.
std::string release_of(const std::vector<YamlNode::Ptr>& manifests) {
  std::set<std::string> releases;
  for (const YamlNode::Ptr& one : manifests) {
    if (!is_among(one->text_at({"kind"}), "Deployment StatefulSet DaemonSet")) continue;
    const std::string instance = one->text_at({"metadata", "labels", "app.kubernetes.io/instance"});
    const bool is_old_helms = !one->text_at({"metadata", "labels", "heritage"}).empty();
    releases.insert(instance.empty() && is_old_helms ? one->text_at({"metadata", "labels", "release"}) : instance);
  }
  releases.erase("");
  return releases.size() == 1 ? tidy_name(*releases.begin()) : "";
}

/// Gives whether any is Kubernetes'. Beside such a one, the kinds that both have are too.
bool sort_manifests(Conversion& conversion, const std::vector<YamlNode::Ptr>& manifests, OwnReader& own,
                    std::vector<kubernetes::SourceDocument>& foreign) {
  learn_kinds(conversion, manifests);
  const auto is_foreign = [&](const YamlNode::Ptr& one) { return kubernetes::is_foreign(*one, conversion.kinds); };
  const bool has_foreign = std::ranges::any_of(manifests, is_foreign);
  for (const YamlNode::Ptr& one : manifests) {
    if (has_foreign && (kubernetes::is_shared(*one) || is_foreign(one))) {
      foreign.push_back({one, conversion.source});
    } else {
      own.add(one);
    }
  }
  return has_foreign;
}

class SourceReader {
 public:
  explicit SourceReader(Conversion& conversion)
      : conversion_(conversion), environment_(conversion.environment), own_(conversion) {}

  Result<std::vector<StackRequest>> read(const Strings& paths) {
    for (const std::string& path : paths) TRY(add_source(path));
    if (!has_any_) return fail(Code::bad_request, "there are no documents in {}", join(paths, ", "));
    kubernetes::convert(conversion_, foreign_);
    nanocl::convert(conversion_, statefiles_);
    if (!project_.empty()) {
      conversion_.source = claims_.size();
      claims_.push_back(compose::convert(conversion_, project_));
    }
    conversion_.diagnostics.report_unread();
    TRY(conversion_.diagnostics.result());
    TRY(check_options());
    return std::move(claims_);
  }

 private:
  Result<> check_options() const {
    const ReadOptions& options = conversion_.options;
    for (const auto& [name, value] : options.arguments) {
      if (conversion_.used_arguments.contains(name)) continue;
      const std::vector<std::string_view> known(conversion_.used_arguments.begin(), conversion_.used_arguments.end());
      return fail(Code::bad_request, "--set: no Statefile has the argument {}{}", quote(name), suggestion(name, known));
    }
    if (project_.empty() && (!options.profiles.empty() || !options.env_files.empty()))
      return fail(Code::bad_request, "--profile and --env-file are for Compose files, and there is none");
    return {};
  }

  Result<> list_files(const std::string& folder, Strings& files) {
    TRY_LET(names, environment_.entries(folder));
    for (const std::string& name : names) {
      const std::string path = folder.ends_with('/') ? folder + name : qualified(folder, name);
      const FileInfo facts = environment_.look_at(path);
      if (name.starts_with('.')) continue;
      if (facts.sort == Sort::folder && !facts.is_link) TRY(list_files(path, files));
      if (facts.sort != Sort::folder && has_manifest_ending(name)) files.push_back(path);
    }
    return {};
  }

  Result<Strings> files_in(const std::string& folder) {
    Strings files = compose::usual_files_in(environment_, folder.substr(0, folder.find_last_not_of('/') + 1));
    if (!files.empty()) {
      conversion_.diagnostics.notes.push_back(fmt::format("{}: note: it is a Compose project, so only {} {} read",
                                                          folder, join(files, " and "),
                                                          files.size() == 1 ? "is" : "are"));
      return files;
    }
    TRY(list_files(folder, files));
    if (files.empty()) return fail(Code::bad_request, "the folder {} has no .yaml, .yml or .json file", folder);
    std::ranges::sort(files);
    is_among_others_ = files.size() > 1;
    return files;
  }

  Result<> add_source(const std::string& path) {
    const std::string whole = environment_.resolve(environment_.working_folder, path);
    const Sort sort = path == "-" ? Sort::other : environment_.look_at(path).sort;
    const std::string& name = conversion_.options.name;
    // With a name, all is one Stack.
    if (name.empty() || claims_.empty()) claims_.emplace_back();
    StackRequest& claim = claims_.back();
    if (sort != Sort::other) claim = {stack_name_for(whole, sort), claim.format, whole, true};
    if (!name.empty()) std::tie(claim.name, claim.is_guess) = std::pair(tidy_name(name), false);
    conversion_.source = claims_.size() - 1;
    is_among_others_ = false;
    TRY_LET(files, sort == Sort::folder ? files_in(path) : Strings{path});
    std::vector<YamlNode::Ptr> manifests;
    for (const std::string& file : files) TRY(add_file(file, manifests));
    add_manifests(manifests, claim);
    return {};
  }

  Result<> add_file(const std::string& file, std::vector<YamlNode::Ptr>& manifests) {
    const std::string name = file == "-" ? "<stdin>" : file;
    const Result<std::string> bytes = environment_.read(file, largest_yaml_file);
    if (!bytes) return fail(Code::bad_request, "{}", bytes.error().message);
    const bool is_on_disk = file != "-" && environment_.look_at(file).sort == Sort::file;
    const std::string folder =
        is_on_disk ? folder_of(environment_.resolve(environment_.working_folder, file)) : environment_.working_folder;
    const auto placed = [](const Error& error) {
      return Failure(Error{error.code, error.message, {{"", error.message}}});
    };

    Result<std::vector<YamlNode::Ptr>> documents = parse_yaml(*bytes, name);
    const bool may_be_statefile =
        documents ? std::ranges::any_of(*documents,
                                        [](const YamlNode::Ptr& one) { return one->find("ApiVersion") != nullptr; })
                  : bytes->size() <= largest_yaml_file && nanocl::is_statefile(*bytes);
    if (may_be_statefile) {
      Result<std::vector<nanocl::Template>> texts = nanocl::Template::all_in(*bytes, name, folder);
      if (!texts) return placed(texts.error());
      for (nanocl::Template& text : *texts) statefiles_.push_back({std::move(text), conversion_.source});
      claims_.back().format = Format::nanocl;
      has_any_ = true;
      return {};
    }
    const auto tagged = documents ? documents : parse_yaml(*bytes, name, YamlTags::compose);
    if (tagged && !tagged->empty() && compose::is_compose(*tagged->front())) {
      if (is_among_others_)
        return fail(Code::bad_request, "{} is a Compose file among other files; name it with -f by itself", name);
      project_.push_back({folder, *tagged});
    } else if (documents) {
      std::ranges::copy(manifests_in(*documents, conversion_.diagnostics), std::back_inserter(manifests));
    } else {
      return placed(documents.error());
    }
    has_any_ |= !project_.empty() || !manifests.empty() || !conversion_.diagnostics.result();
    return {};
  }

  void add_manifests(const std::vector<YamlNode::Ptr>& manifests, StackRequest& claim) {
    if (!sort_manifests(conversion_, manifests, own_, foreign_)) return;
    claim.format = Format::kubernetes;
    if (claim.name.empty()) claim.name = release_of(manifests);
  }

  Conversion& conversion_;
  ReaderEnvironment& environment_;
  OwnReader own_;
  std::vector<StackRequest> claims_;
  std::vector<kubernetes::SourceDocument> foreign_;
  std::vector<nanocl::SourceDocument> statefiles_;
  std::vector<compose::File> project_;
  bool has_any_ = false;
  bool is_among_others_ = false;
};

}  // namespace

Result<std::vector<StackRequest>> read_sources(Conversion& conversion, const Strings& paths) {
  TRY_LET(claims, SourceReader(conversion).read(paths));
  for (std::int64_t item = 0; const Document& document : conversion.documents) {
    if (!only_adds(document.body)) claims.at(document.source).items.push_back(item);
    ++item;
  }
  return std::move(claims);
}

void read_manifests(Conversion& conversion, const std::vector<YamlNode::Ptr>& documents) {
  OwnReader own(conversion);
  std::vector<kubernetes::SourceDocument> foreign;
  sort_manifests(conversion, manifests_in(documents, conversion.diagnostics), own, foreign);
  kubernetes::convert(conversion, foreign);
}

void check_documents(Conversion& conversion) {
  for (const Document& document : conversion.documents) {
    const Result<const Kind*> kind = conversion.kinds.of_document(document.body);
    ValidationErrors faults(document.kind(), Source::user);
    // Of one that only adds, the rest is in the cluster.
    if (kind && !only_adds(document.body)) read_object(**kind, document.body, faults);
    const Result<> verdict = kind ? faults.result() : Failure(kind.error());
    for (const Cause& cause : verdict ? std::vector<Cause>() : verdict.error().causes)
      conversion.diagnostics.refuse(fmt::format("{}: {}", document.place_of(cause.field), cause.message));
    for (const Cause& cause : faults.warnings())
      conversion.diagnostics.warn(document.place_of(cause.field), cause.message);
  }
}

}  // namespace drover
