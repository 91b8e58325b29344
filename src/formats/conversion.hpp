#pragma once

#include <deque>

#include "formats/document.hpp"
#include "formats/given.hpp"
#include "formats/reader_environment.hpp"
#include "model/kinds.hpp"
#include "model/stack.hpp"

namespace drover {

/// A path on a node that holds data.
struct HostData {
  std::string node;
  std::string path;
};

/// A Docker volume that a container of `docker compose` has mounted.
struct TakenVolume {
  std::string node;
  std::string engine_name;
  std::string service;
  std::string target;
};

/// What the command line says of how to read the files.
struct ReadOptions {
  /// The Compose project, or the Stack.
  std::string name;
  Strings profiles;
  Strings env_files;
  /// For Statefiles.
  NameMap<std::string> arguments;
  /// An admin applies the files so that a project token can apply them next, so no bind becomes a path of a node.
  bool is_for_project = false;
  /// False where there is no machine whose files could fill a Volume.
  bool can_seed = true;
  /// For a reading that needs only a Compose project's name, and must not be refused for a bind.
  bool skips_binds = false;
  /// The data of a Compose project that is being taken over.
  std::vector<HostData> taken_binds;
  std::vector<TakenVolume> taken_volumes;
};

/// A Volume that stands for a bound path of this machine, and must get its files before the documents are applied.
struct Seed {
  struct Mount {
    Document* owner = nullptr;
    std::string container;
    std::string sub_path;
  };

  std::string place;
  std::string ns;
  std::string volume;
  /// It may be missing. A file is put into the volume under its own name.
  std::string source;
  bool is_file = false;
  bool is_writable = false;
  std::vector<Mount> mounts;
};

/// What `RUN --mount=type=secret` finds under an id.
struct BuildSecret {
  std::string id;
  /// The secret's file on this machine. If this is empty, the secret is `value`.
  std::string file;
  std::string value;
};

/// An image that must be built before the documents that name it are applied.
struct Build {
  std::string place;
  std::string image;
  /// A folder, or a URL for the engine to fetch.
  std::string context;
  std::string dockerfile;
  /// The Dockerfile's text, if it takes the place of the file `dockerfile`.
  std::string dockerfile_text;
  /// For the Engine's `POST /build`.
  NameMap<std::string> parameters;
  /// Further contexts by name: each a folder, a URL, or `docker-image://NAME`.
  NameMap<std::string> contexts;
  std::vector<BuildSecret> secrets;
  /// The path of a key or of an agent's socket, by id. An empty path stands for the user's own agent.
  NameMap<std::string> ssh;
  Strings entitlements;

  static constexpr std::string_view image_scheme = "docker-image://";

  bool is_remote() const { return !context.starts_with('/'); }
};

/// What the readers share while they turn files into Drover's documents.
struct Conversion {
  Conversion(ReaderEnvironment& its_environment, ReadOptions its_options)
      : environment(its_environment), options(std::move(its_options)) {}

  /// Adds a document. An empty `ns` means the default namespace. The returned reference stays valid.
  Document& emit(const Kind& kind, const std::string& name, const std::string& ns, const Given& origin);
  /// Adds, or finds, the one document that only merges fields into an object which the files do not own.
  Document& amend(const Kind& kind, const std::string& name, const std::string& ns, const Given& origin);
  /// Creates the namespace, unless a document does that or the cluster has it.
  void need_namespace(const std::string& ns, const Given& origin);
  /// Reads a file that another file names. A failure is reported at `naming`.
  std::optional<std::string> read(const std::string& path, const Given& naming, std::size_t limit = largest_yaml_file);

  ReaderEnvironment& environment;
  /// The built-in kinds, and the custom kinds of the files or the cluster once a document needs them.
  Kinds kinds;
  const ReadOptions options;
  Diagnostics diagnostics;
  std::deque<Document> documents;
  std::vector<Build> builds;
  std::deque<Seed> seeds;
  /// By the name of a Compose service, the Workload or Job that it has become, and its container there.
  NameMap<std::pair<Document*, std::string>> services;
  /// The `source` of the documents that are emitted from now on.
  std::size_t source = 0;
  /// The `--set` names that some file has asked for.
  std::set<std::string> used_arguments;
};

/// The nearest name that an object can have: lower case, with dashes, and with a hash if it had to be cut short.
std::string tidy_name(std::string_view text, std::size_t longest = 53);

/// Gives each text a tidy name of its own.
class UniqueNames {
 public:
  explicit UniqueNames(std::size_t longest = 53) : longest_(longest) {}
  const std::string& operator()(const std::string& text);

 private:
  std::size_t longest_;
  NameMap<std::string> given_;
  std::set<std::string> taken_;
};

/// The container or init container of this name in a Workload's or a Job's document. It must be there.
json::object& container_in(Document& owner, std::string_view name);
/// Whether it is a file such as .gitkeep, which is only there to keep its folder in git.
bool is_placeholder_file(const std::string& path);
/// A placement rule: the key has one of the values, or with `!=` none. `sign` may end in `~`.
std::string rule_for(std::string_view key, std::string_view sign, const Strings& values);
/// An architecture as an engine names it: `x86_64` for `amd64`.
std::string engine_architecture(const std::string& name);
/// Puts bytes into a Secret's or a ConfigMap's document, as text if they are that.
void put_value(Document& target, const std::string& key, std::string_view bytes);
/// Puts the labels that are valid on an object at `labels_path`, and the rest at `others_path`.
void put_labels(const NameMap<std::string>& all, json::object& target, std::string_view labels_path,
                json::object& other_target, std::string_view others_path);
/// Parses a size as Docker does, where `512m` is 512 MiB.
std::optional<Quantity> docker_size(std::string_view text);

}  // namespace drover
