#include "formats/compose/project.hpp"

#include "formats/compose/merging.hpp"

namespace drover::compose {
namespace {

using Ptr = YamlNode::Ptr;

/// Files that include or extend each other can multiply.
constexpr std::size_t most_files = 500;
constexpr std::size_t longest_chain = 32;

std::string project_name_from(std::string_view text) {
  std::string name = lowercase(text);
  std::erase_if(name, [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '_' && letter != '-';
  });
  return name.erase(0, name.find_first_not_of("_-"));
}

std::string unset_in_words(std::string_view name) {
  return fmt::format("the variable {} is not set, so it is empty", name);
}

class Loader {
 public:
  explicit Loader(Conversion& conversion)
      : conversion_(conversion), environment_(conversion.environment), diagnostics_(conversion.diagnostics) {}

  std::optional<Project> load(const std::vector<File>& files) {
    const Given top(diagnostics_, files.front().documents.front(), "");
    const Lookup of_process = [&environment = environment_](const std::string& name) {
      return environment.variable(name);
    };
    Strings env_files;
    for (const std::string& path : conversion_.options.env_files)
      env_files.push_back(environment_.resolve(environment_.working_folder, path));
    FileContext context = context_for(files.front().folder, env_files, of_process, top);
    choose_name(files, context, top);
    project_.folder = context.folder;
    context.variable = [name = project_.name, rest = context.variable](const std::string& key) {
      return key == "COMPOSE_PROJECT_NAME" ? name : rest(key);
    };

    project_.profiles = conversion_.options.profiles;
    const std::string listed = project_.profiles.empty() ? context.variable("COMPOSE_PROFILES").value_or("") : "";
    for (const std::string_view profile : split(listed, ',')) project_.profiles.emplace_back(trim(profile));
    for (const File& file : files) project_.root = laid_over(project_.root, file.documents, context);
    return diagnostics_.result() && project_.root ? std::optional(std::move(project_)) : std::nullopt;
  }

 private:
  FileContext context_for(const std::string& folder, Strings env_files, const Lookup& outer, const Given& naming) {
    if (env_files.empty() && environment_.look_at(qualified(folder, ".env")).sort == FileInfo::Sort::file)
      env_files.push_back(environment_.resolve(folder, ".env"));
    const auto values = std::make_shared<NameMap<std::string>>();
    const Lookup all = [outer, values](const std::string& name) {
      const std::optional<std::string> value = outer(name);
      const std::string* own = lookup(*values, name);
      return value || own == nullptr ? value : *own;
    };
    for (const std::string& path : env_files) {
      for (auto& [name, value] : values_in(conversion_, path, naming, all)) (*values)[name] = std::move(value);
    }
    return {folder, all};
  }

  void choose_name(const std::vector<File>& files, const FileContext& context, const Given& top) {
    std::string& name = project_.name;
    name = conversion_.options.name.empty() ? context.variable("COMPOSE_PROJECT_NAME").value_or("")
                                            : conversion_.options.name;
    if (name != project_name_from(name))
      return top.refuse(
          quote(name) +
          " is not a project's name: use lower-case letters, digits, - and _, and start with a letter or digit");
    for (const File& file : name.empty() ? files : std::vector<File>()) {
      for (const Ptr& document : file.documents) {
        if (const Ptr written = member_of(document, "name"))
          name = project_name_from(interpolated(written, context)->text);
      }
    }
    if (name.empty()) name = project_name_from(last_part_of(context.folder));
    if (name.empty()) top.refuse("the folder gives the project no name; give one with -p");
  }

  Ptr interpolated(const Ptr& node, const FileContext& context) {
    if (node->shape == YamlNode::Shape::scalar && !cut(node->text, '$')) return node;
    const auto copy = std::make_shared<YamlNode>(*node);
    for (Ptr& item : copy->items) item = interpolated(item, context);
    for (YamlNode::Member& member : copy->members) member.value = interpolated(member.value, context);
    Strings unset;
    const Result<std::string> text = interpolate(node->text, context.variable, unset);
    if (!text) Given(diagnostics_, node, "").refuse(text.error().message);
    for (const std::string& name : unset) Given(diagnostics_, node, "").warn(unset_in_words(name));
    copy->text = text.value_or("");
    copy->plain = copy->plain && !copy->is_null();
    return copy;
  }

  Ptr prepared(const Ptr& document, const FileContext& context) {
    project_.contexts[document->file.get()] = context;
    if (document->shape != YamlNode::Shape::mapping)
      Given(diagnostics_, document, "").refuse("expected a mapping with services");
    return normalized(interpolated(document, context));
  }

  std::vector<Ptr> parse(const std::string& path, const Given& naming) {
    if (++files_read_ > most_files)
      naming.refuse(fmt::format("more than the limit of {} files are read; do they name each other?", most_files));
    const std::optional<std::string> bytes = files_read_ > most_files ? std::nullopt : conversion_.read(path, naming);
    const auto documents = parse_yaml(bytes.value_or(""), environment_.shown(path), YamlTags::compose);
    if (!documents) diagnostics_.refuse(documents.error().message);
    return documents.value_or(std::vector<Ptr>());
  }

  /// Marks a step that is under way, so that coming to it again is known for a cycle.
  bool enter(const std::string& step, const Given& naming) {
    const bool is_cycle = std::ranges::count(chain_, step) > 0;
    if (is_cycle) naming.refuse(fmt::format("it leads back to itself: {} -> {}", join(chain_, " -> "), step));
    if (chain_.size() == longest_chain)
      naming.refuse(fmt::format("it goes deeper than the limit of {} steps", longest_chain));
    if (is_cycle || chain_.size() == longest_chain) return false;
    chain_.push_back(step);
    return true;
  }

  Ptr extended(const Ptr& document, const std::string& name, const FileContext& context) {
    Ptr service = member_of(member_of(document, "services"), name);
    const Ptr reference = member_of(service, "extends");
    if (!reference) return service;
    const Given extends(diagnostics_, reference, fmt::format("services.{}.extends", name));
    if (!enter(fmt::format("{} in {}", name, *document->file), extends)) return nullptr;
    const std::string other_name = extends["service"].text();
    Ptr other = document;
    FileContext its_context = context;
    if (const Given file = extends["file"]) {
      const std::string path = environment_.resolve(context.folder, file.text());
      its_context.folder = folder_of(path);
      const std::vector<Ptr> documents = parse(path, file);
      other = documents.empty() ? nullptr : prepared(documents.front(), its_context);
    }
    if (other && !member_of(member_of(other, "services"), other_name))
      extends["service"].refuse(fmt::format("{} has no service {}", *other->file, quote(other_name)));
    const Ptr base = other ? extended(other, other_name, its_context) : nullptr;
    chain_.pop_back();
    return merged(base, with_member(service, "extends", nullptr));
  }

  Ptr included(const Given& entry, const FileContext& outer) {
    const std::vector<Given> paths = (entry.is_mapping() ? entry["path"] : entry).one_or_more();
    if (paths.empty()) entry.refuse("give a path");
    const auto whole = [&](const Given& path) { return environment_.resolve(outer.folder, path.text()); };
    if (paths.empty() || !enter(environment_.shown(whole(paths.front())), entry)) return nullptr;
    std::string folder = folder_of(whole(paths.front()));
    Strings env_files;
    if (entry.is_mapping()) {
      if (entry["project_directory"]) folder = whole(entry["project_directory"]);
      for (const Given& path : entry["env_file"].one_or_more()) env_files.push_back(whole(path));
    }
    const FileContext context = context_for(folder, env_files, outer.variable, entry);
    Ptr all;
    for (const Given& path : paths) {
      const bool is_remote = path.text().find("://") != std::string::npos || path.text().starts_with("git@");
      if (is_remote) {
        path.refuse("nothing is fetched; save the file, and include that");
      } else {
        all = laid_over(all, parse(whole(path), path), context);
      }
    }
    chain_.pop_back();
    return all ? with_member(all, "name", nullptr) : nullptr;
  }

  Ptr laid_over(Ptr earlier, const std::vector<Ptr>& documents, const FileContext& context) {
    for (const Ptr& written : documents) {
      Ptr document = prepared(written, context);
      Ptr imports;
      if (const Ptr list = member_of(document, "include")) {
        for (const Given& entry : Given(diagnostics_, list, "include").items())
          imports = merged(imports, included(entry, context));
      }
      if (const Ptr services = member_of(document, "services")) {
        // A service may extend one that is included.
        Ptr known = services;
        if (const Ptr others = member_of(imports, "services")) {
          for (const YamlNode::Member& other : others->members)
            known = member_of(known, other.key) ? known : with_member(known, other.key, other.value);
        }
        const Ptr whole = with_member(document, "services", known);
        const auto resolved = std::make_shared<YamlNode>(*services);
        for (YamlNode::Member& service : resolved->members) {
          if (const Ptr own =
                  service.value->find("extends") == nullptr ? nullptr : extended(whole, service.key, context))
            service.value = own;
        }
        document = with_member(document, "services", resolved);
      }
      earlier = merged(merged(earlier, imports), with_member(document, "include", nullptr));
    }
    return earlier;
  }

  Conversion& conversion_;
  ReaderEnvironment& environment_;
  Diagnostics& diagnostics_;
  Project project_;
  Strings chain_;
  std::size_t files_read_ = 0;
};

}  // namespace

bool is_compose(const YamlNode& document) {
  const auto has = [&](const char* key) { return document.find(key) != nullptr; };
  return !has("kind") && !has("apiVersion") &&
         std::ranges::any_of(std::array{"services", "include", "volumes", "networks", "secrets", "configs", "version"},
                             has);
}

Strings usual_files_in(ReaderEnvironment& environment, const std::string& folder) {
  const Lookup of_process = [&](const std::string& name) { return environment.variable(name); };
  Dotenv contexts = read_dotenv(environment.read(qualified(folder, ".env"), largest_yaml_file).value_or(""), of_process,
                                Quoting::as_in_a_shell)
                        .value_or(Dotenv());
  if (const std::string listed = of_process("COMPOSE_FILE").value_or(contexts.values["COMPOSE_FILE"]);
      !listed.empty()) {
    Strings named;
    for (const std::string_view file : split(listed, ':'))
      named.push_back(file.starts_with('/') ? std::string(file) : qualified(folder, file));
    if (environment.look_at(named.front()).sort == FileInfo::Sort::file) return named;
  }
  const auto first_of = [&](std::string_view infix) {
    for (const std::string_view stem : {"compose", "docker-compose"}) {
      for (const std::string_view ending : {"yaml", "yml"}) {
        std::string path = qualified(folder, fmt::format("{}{}.{}", stem, infix, ending));
        if (environment.look_at(path).sort == FileInfo::Sort::file) return Strings{std::move(path)};
      }
    }
    return Strings();
  };
  Strings files = first_of("");
  if (!files.empty()) std::ranges::copy(first_of(".override"), std::back_inserter(files));
  return files;
}

std::optional<Project> load_project(Conversion& conversion, const std::vector<File>& files) {
  return Loader(conversion).load(files);
}

NameMap<std::string> values_in(Conversion& conversion, const std::string& path, const Given& naming,
                               const Lookup& outer, Quoting quoting) {
  const std::string file = conversion.environment.shown(path);
  Result<Dotenv> read = read_dotenv(conversion.read(path, naming).value_or(""), outer, quoting);
  if (!read) {
    conversion.diagnostics.refuse(fmt::format("{}:{}", file, read.error().message));
    return {};
  }
  for (const auto& [line, name] : read->unset)
    conversion.diagnostics.warn(fmt::format("{}:{}", file, line), unset_in_words(name));
  return std::move(read->values);
}

}  // namespace drover::compose
