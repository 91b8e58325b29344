#include "catalog/vetting.hpp"

#include <filesystem>

#include "base/encoding.hpp"
#include "catalog/index.hpp"
#include "catalog/minisign.hpp"
#include "catalog/pinning.hpp"
#include "formats/catalog/rendering.hpp"

namespace drover::catalog {
namespace {

bool may_be_entry(const std::string& name) {
  return name != index_file &&
         is_among(lowercase(std::filesystem::path(name).extension().string()), ".yaml .yml .json");
}

std::string all_in_words(const Error& error) {
  Strings lines;
  for (const Cause& cause : error.causes) lines.push_back(cause.message);
  return lines.empty() ? error.message : join_some(lines, 5);
}

/// With all its optional dependencies or none, and with made-up answers where it must have some. `is_doubtful` is set
/// if it needs an entry of a catalog that is not at hand.
Rendering render_on_trial(const EntrySpec& spec, const Entries& entries, bool has_all, NameMap<std::string> answers,
                          bool& is_doubtful) {
  const auto find = [&](const std::string& id) -> Result<EntrySpec> {
    const auto [from, name] = cut(id, '/').value_or(std::pair("", ""));
    const bool is_own = from == spec.catalog;
    is_doubtful |= !is_own && from != starter_catalog;
    const EntrySpec* found =
        is_own || from == starter_catalog ? lookup(is_own ? entries : starter_entries(), name) : nullptr;
    return found == nullptr ? fail(Code::not_found, "there is no such entry, or it is broken")
                            : Result<EntrySpec>(*found);
  };
  const auto unknown_image = [](const std::string& /*part*/, const std::string& /*image*/) {
    json::object config;
    object_in(config, "ExposedPorts.80/tcp");
    return config;
  };
  InstallRequest install_request{spec.name, std::string(default_namespace), std::move(answers)};
  install_request.makes_up_answers = true;
  for (const EntryDependency& dependency : has_all ? spec.dependencies : std::vector<EntryDependency>())
    install_request.with.push_back(dependency.name);
  return render(spec.id(), install_request,
                {find, unknown_image, [](const Kind&, const std::string&) { return Ownership::this_stack; },
                 [] { return "Tr1a1Passw0rd0f24Letters"; }});
}

class Vetter {
 public:
  Vetter(const Catalog& catalog, const Fetched& fetched, const Entries& last_good)
      : catalog_(catalog),
        fetched_(fetched),
        last_good_(last_good),
        files_(fetched.files),
        result_{{}, catalog.status} {
    result_.status.problems.clear();
  }

  Result<Vetted> run() {
    if (!catalog_.spec.keys.empty()) TRY(check_index());
    // Under keys, only an index that one of them has signed counts.
    if (const std::string* text = lookup(fetched_.files, index_file);
        text != nullptr && (catalog_.spec.keys.empty() || !signer_.empty()))
      index_ = Index::parse(*text).value_or(Index());
    read_entries();
    for (const CatalogProblem& problem : fetched_.problems) set_aside(problem.file, problem.message);
    for (const auto& [name, last] : last_good_) {
      if (std::ranges::count(fetched_.unread_folders, folder_of(last.file)) > 0) result_.entries.emplace(name, last);
    }
    // Putting an earlier copy back may break what depends on it.
    const std::size_t from_reading = result_.warnings.size();
    while (!try_out_all()) result_.warnings.resize(from_reading);
    std::ranges::stable_sort(result_.status.problems, {}, &CatalogProblem::file);
    return std::move(result_);
  }

 private:
  Result<> check_index() {
    CatalogStatus& status = result_.status;
    const std::string* text = lookup(fetched_.files, index_file);
    const std::string* signature = lookup(fetched_.files, std::string(index_file) + signature_ending);
    if (text == nullptr || signature == nullptr) {
      const auto is_signature = [](const auto& file) { return file.first.ends_with(signature_ending); };
      if (status.serial == 0 && std::ranges::any_of(files_, is_signature)) return {};
      return fail(Code::forbidden, "it is unsigned: there is no {}{}", index_file,
                  text == nullptr ? "" : signature_ending);
    }
    const Result<Signed> proof = verify(*text, *signature, catalog_.spec.keys);
    if (!proof) return while_doing(index_file, proof.error());
    TRY_LET(index, Index::parse(*text));
    const std::string digest = sha256_of(*text);
    if (index.serial < status.serial || (index.serial == status.serial && digest != status.index_digest))
      return fail(Code::forbidden, "it was rolled back: its serial is {}, and {} has been seen", index.serial,
                  status.serial);
    for (const auto& [name, hash] : index.files) {
      const std::string* bytes = lookup(files_, name);
      if (bytes == nullptr || sha256_of(*bytes) != hash)
        return fail(Code::forbidden, "{} was {} after {} was signed", name, bytes == nullptr ? "removed" : "altered",
                    index_file);
    }
    std::erase_if(files_, [&](const auto& file) { return !index.files.contains(file.first); });
    std::tie(status.serial, status.index_digest, signer_) = std::tie(index.serial, digest, proof->key_id);
    return {};
  }

  Result<> check_own_signature(Entry& entry) {
    EntrySpec& spec = entry.spec;
    const std::string* signature = lookup(files_, spec.file + signature_ending);
    if (signature == nullptr) return fail(Code::forbidden, "it is unsigned");
    TRY_LET(proof, verify(files_.at(spec.file), *signature, catalog_.spec.keys));
    if (!entry.names_itself)
      return fail(Code::forbidden, "an entry that is signed by itself must say its name and version");
    for (const auto& [name, bytes] : spec.files) {
      const std::string own_name = (std::filesystem::path("/") / name).lexically_relative("/" + folder_of(spec.file));
      const std::string promised = entry.root->text_at({"sha256", own_name});
      if (name != spec.file && promised != sha256_of(bytes.raw))
        return fail(Code::forbidden, "{} {}", own_name,
                    promised.empty() ? "is unsigned: give its checksum under sha256" : "was altered");
    }
    // By the entry's name, since whoever rolls it back can move it, or withhold it for a while.
    SignedEntry& latest = result_.status.signed_entries[spec.name];
    if (proof.time < latest.time) return fail(Code::forbidden, "it was rolled back: a later signature has been seen");
    if (!latest.version.empty() && is_earlier_version(spec.version, latest.version))
      return fail(Code::forbidden, "it was rolled back from {} to {}", latest.version, spec.version);
    latest = {spec.version, proof.time};
    spec.signed_by = proof.key_id;
    return {};
  }

  /// An entry that was edited after it was published has none.
  void take_pins(EntrySpec& spec) const {
    const NameMap<std::string>* pins = lookup(index_.images, spec.file);
    const std::string* hash = lookup(index_.files, spec.file);
    if (pins == nullptr || hash == nullptr || *hash != sha256_of(spec.files.at(spec.file).raw)) return;
    spec.pinned_images = *pins;
    spec.digest = short_hash(spec.digest + encode(*pins), 32);
  }

  Result<> take(Entry entry) {
    EntrySpec& spec = entry.spec;
    spec.catalog = catalog_.meta.name;
    spec.signed_by = signer_;
    take_pins(spec);
    if (const LabelledImage* labelled = lookup(fetched_.images, spec.file)) spec.image_config = labelled->config;
    if (!catalog_.spec.keys.empty() && signer_.empty()) TRY(check_own_signature(entry));
    if (const EntrySpec* namesake = lookup(result_.entries, spec.name))
      return fail(Code::invalid, "{}: {} is called {} too", spec.file, namesake->file, spec.name);
    std::ranges::copy(entry.warnings, std::back_inserter(result_.warnings));
    fresh_.insert(spec.name);
    result_.entries[spec.name] = std::move(spec);
    return {};
  }

  void read_entries() {
    NameMap<std::string> refused;
    for (const auto& [name, bytes] : fetched_.files) {
      if (!may_be_entry(name)) continue;
      const LabelledImage* labelled = lookup(fetched_.images, name);
      const auto documents = parse_yaml(bytes, name, YamlTags::compose);
      const bool is_something_else =
          bytes.size() > largest_entry || (documents && (documents->empty() || !looks_like_entry(*documents->front())));
      if (labelled == nullptr && !was_entry(name) && is_something_else) {
        result_.passed_over.push_back(name);
        continue;
      }
      Result<Entry> entry = files_.contains(name)
                                ? read_entry(name, files_, labelled == nullptr ? "" : labelled->image)
                                : fail(Code::forbidden, "it is unsigned: {} does not list it", index_file);
      if (const Result<> taken = entry ? take(std::move(*entry)) : Failure(entry.error()); !taken)
        refused[name] = all_in_words(taken.error());
    }
    const auto belongs_to_an_entry = [&](const std::string& name) {
      return std::ranges::any_of(
          fresh_, [&](const std::string& entry) { return result_.entries.at(entry).files.contains(name); });
    };
    std::erase_if(result_.passed_over, belongs_to_an_entry);
    for (const auto& [name, why] : refused) {
      if (was_entry(name) || !belongs_to_an_entry(name)) set_aside(name, why);
    }
  }

  bool was_entry(const std::string& file) const {
    return std::ranges::any_of(last_good_, [&](const auto& last) { return last.second.file == file; });
  }

  void set_aside(const std::string& file, const std::string& why) {
    result_.status.problems.push_back({file, why.starts_with(file) ? why : fmt::format("{}: {}", file, why)});
    for (const auto& [name, last] : last_good_) {
      if (last.file == file) result_.entries.emplace(name, last);
    }
  }

  Result<> try_out(const EntrySpec& spec, bool has_all) {
    bool is_doubtful = false;
    const Rendering trial = render_on_trial(spec, result_.entries, has_all, {}, is_doubtful);
    if (trial.verdict || !(is_doubtful || trial.has_made_up_answers || has_all)) return trial.verdict;
    result_.warnings.push_back(fmt::format("{}: warning: it failed a trial with {}: {}", spec.file,
                                           has_all ? "all its dependencies" : "guesses for what is not known here",
                                           all_in_words(trial.verdict.error())));
    return {};
  }

  /// False if any was set aside.
  bool try_out_all() {
    NameMap<std::string> failed;
    for (const std::string& name : fresh_) {
      const EntrySpec& spec = result_.entries.at(name);
      Result<> verdict = try_out(spec, false);
      if (verdict && std::ranges::any_of(spec.dependencies, &EntryDependency::is_optional))
        verdict = try_out(spec, true);
      if (!verdict) failed[name] = all_in_words(verdict.error());
    }
    for (const auto& [name, why] : failed) {
      fresh_.erase(name);
      set_aside(result_.entries.extract(name).mapped().file, why);
    }
    return failed.empty();
  }

  const Catalog& catalog_;
  const Fetched& fetched_;
  const Entries& last_good_;
  /// Under a signed index, only those that it lists.
  FileSet files_;
  std::string signer_;
  Index index_;
  /// The entries that are not earlier copies.
  std::set<std::string> fresh_;
  Vetted result_;
};

}  // namespace

Result<Vetted> vet(const Catalog& catalog, const Fetched& fetched, const Entries& last_good) {
  return Vetter(catalog, fetched, last_good).run();
}

std::set<std::string> images_of(const EntrySpec& spec, const Entries& entries) {
  std::vector<NameMap<std::string>> variants(1);
  for (const EntryOption& option : spec.options) {
    for (const std::string& choice : option.type == OptionType::boolean ? Strings{"yes", "no"} : option.choices)
      variants.push_back({{option.name, choice}});
  }
  std::set<std::string> images;
  for (const NameMap<std::string>& answers : variants) {
    for (const bool has_all : {false, true}) {
      bool is_doubtful = false;
      Rendering trial = render_on_trial(spec, entries, has_all, answers, is_doubtful);
      if (trial.verdict) images.merge(unpinned_images_in(trial));
    }
  }
  return images;
}

const Entries& starter_entries() {
  static const Entries all = [] {
    const FileSet files{
#include <starter_files.inc>
    };
    Entries read;
    for (const auto& [name, text] : files) {
      EntrySpec spec = read_entry(name, files).value().spec;
      spec.catalog = starter_catalog;
      read[spec.name] = spec;
    }
    return read;
  }();
  return all;
}

}  // namespace drover::catalog
