#include "cli/apply/sources.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "cli/output.hpp"
#include "io/files.hpp"
#include "io/interfaces.hpp"
#include "model/node.hpp"

namespace drover {

LocalEnvironment::LocalEnvironment(Client* client) : client_(client) {
  std::error_code error;
  if (const std::filesystem::path here = std::filesystem::current_path(error); !error) working_folder = here;
  if (client != nullptr) ns = client->ns();
}

Result<std::string> LocalEnvironment::read(const std::string& path, std::size_t limit) {
  if (const std::string* kept = lookup(streams_, path)) return *kept;
  const bool is_stream = path == "-" || look_at(path).sort == FileInfo::Sort::other;
  Result<std::string> bytes = path == "-" ? read_all(STDIN_FILENO, "<stdin>", limit) : read_file(path, limit);
  if (bytes && is_stream) streams_[path] = *bytes;
  return bytes;
}

FileInfo LocalEnvironment::look_at(const std::string& path) {
  using enum FileInfo::Sort;
  struct stat found{};
  if (::lstat(path.c_str(), &found) != 0) return {errno == ENOENT || errno == ENOTDIR ? missing : other};
  const bool is_link = S_ISLNK(found.st_mode);
  if (is_link && ::stat(path.c_str(), &found) != 0) return {other, true};
  return {S_ISREG(found.st_mode)   ? file
          : S_ISDIR(found.st_mode) ? folder
                                   : other,
          is_link, found.st_mode & 0777U, found.st_uid, found.st_gid};
}

Result<Strings> LocalEnvironment::entries(const std::string& folder) { return names_in_folder(folder); }

std::optional<std::string> LocalEnvironment::variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

Peek LocalEnvironment::answer_to(const std::string& path) { return client_ == nullptr ? Peek() : Peek(answers_[path]); }

std::vector<Peek> LocalEnvironment::objects(const Kind& kind, const std::string& in_namespace) {
  return kind.namespaced && check_short_name(in_namespace) ? std::vector<Peek>()
                                                           : answer_to(kind.path(in_namespace))["items"].items();
}

bool LocalEnvironment::is_confined() { return !answer_to(self_path)["namespace"].text().empty(); }

std::string LocalEnvironment::own_node() {
  // With no server to ask, assume the name that a node on this host would get.
  if (client_ == nullptr) return lowercase(host_name());
  const std::vector<Interface> own = interfaces();
  Strings on_socket;
  for (const Peek node : objects(Node::info(), "")) {
    const Peek status = node["status"];
    if (status["agentLabels"][simulated_label].exists()) continue;
    const auto is_its = [&](const Interface& one) {
      return one.address.text() == status["address"].text() && one.name != "lo";
    };
    if (std::ranges::any_of(own, is_its)) return node["metadata"]["name"].text();
    if (!status["identity"]["joined"].is_true()) on_socket.push_back(node["metadata"]["name"].text());
  }
  // A server's socket is on its own node.
  return on_socket.size() == 1 && std::holds_alternative<std::string>(client_->transport()) ? on_socket.front() : "";
}

Task<Result<bool>> LocalEnvironment::fetch_wanted() {
  bool has_changed = false;
  for (auto& [path, answer] : answers_) {
    if (!answer.is_null()) continue;
    Result<json::object> reply = co_await client_->call({"GET", path});
    if (!reply && reply.error().code != Code::forbidden) co_return Failure(reply.error());
    answer = std::move(reply).value_or(json::object());
    has_changed = true;
  }
  co_return has_changed;
}

Result<> take_settings(const Strings& settings, NameMap<std::string>& values) {
  for (const std::string& setting : settings) {
    const auto halves = cut(setting, '=');
    if (!halves || !is_utf8(setting))
      return fail(Code::bad_request, "--set {}: write NAME=VALUE, in UTF-8", quote(halves ? halves->first : setting));
    values[std::string(halves->first)] = halves->second;
  }
  return {};
}

Task<Result<>> read_again(Sources& sources, const Strings& files, ReadOptions how) {
  while (true) {
    sources.conversion = std::make_unique<Conversion>(*sources.machine, how);
    Result<std::vector<StackRequest>> claims = read_sources(*sources.conversion, files);
    CO_TRY_LET(has_changed, co_await sources.machine->fetch_wanted());
    if (has_changed) continue;
    // An unset variable is often why.
    if (!claims) (void)print_diagnostics(sources.conversion->diagnostics.warnings(), {}, false);
    CO_TRY(claims);
    sources.claims = std::move(*claims);
    co_return {};
  }
}

Task<Result<Sources>> read_files(Client* client, FileOptions options, ReadOptions how) {
  std::tie(how.name, how.profiles, how.env_files) = std::tie(options.name, options.profiles, options.env_files);
  CO_TRY(take_settings(options.settings, how.arguments));
  Sources sources{std::make_unique<LocalEnvironment>(client)};
  CO_TRY(co_await read_again(sources, options.files, std::move(how)));
  for (const Document& document : sources.conversion->documents) {
    const std::string ns = Peek(document.body)["metadata"]["namespace"].text();
    if (client != nullptr && client->was_given_namespace() && !ns.empty() && ns != client->ns())
      co_return fail(Code::invalid, "{}: the namespace is {}, but --namespace says {}",
                     document.place_of("metadata.namespace"), quote(ns), quote(client->ns()));
  }
  co_return sources;
}

Result<> print_diagnostics(const Strings& warnings, const Strings& notes, bool is_strict) {
  for (const Strings* lines : {&notes, &warnings}) {
    for (const std::string& line : *lines) say_to_stderr(line);
  }
  if (!is_strict || warnings.empty()) return {};
  return fail(Code::invalid, "{}, and --strict allows none; nothing was changed",
              counted(std::ssize(warnings), "warning"));
}

}  // namespace drover
