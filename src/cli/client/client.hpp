#pragma once

#include <memory>
#include <variant>

#include "cli/client/known_servers.hpp"
#include "cli/client/remote.hpp"
#include "io/http.hpp"
#include "model/kinds.hpp"
#include "server/data_folder.hpp"

namespace drover {

/// The route that describes the caller and the server.
inline constexpr const char* self_path = "/apis/drover.dev/v1/self";

/// One object, or with no name all of a kind.
struct Target {
  const Kind* kind = nullptr;
  std::string ns;
  std::string name;

  std::string path() const;
  std::string title() const { return qualified(lowercase(kind->name), name); }
};

/// The command line's client for the resource API.
class Client {
 public:
  /// Finds the server from `-H`, the environment or the current context. An empty `host` or `ns` means the default.
  static Result<std::unique_ptr<Client>> locate(std::string host, std::string ns);
  static Result<std::unique_ptr<Client>> remote(std::string_view servers, const std::string& token, std::string ns);

  /// The path of a socket, or servers over TLS.
  using Transport = std::variant<std::string, Remote>;
  Client(Transport transport, std::string token, std::string ns)
      : transport_(std::move(transport)), token_(std::move(token)), ns_(std::move(ns)) {}

  /// The next request goes to another server, if there is one.
  void try_next_server();

  const Transport& transport() const { return transport_; }
  /// What `-H` said, for the commands that this one suggests. Empty if it was not given.
  const std::string& given_host() const { return given_host_; }
  void set_given_host(std::string host) { given_host_ = std::move(host); }
  const std::string& token() const { return token_; }
  bool has_token() const { return !token_.empty(); }
  /// As of the last reply.
  const ClusterNews& news() const { return news_; }
  /// The built-in kinds, and after `learn_kinds` the cluster's custom kinds too.
  const Kinds& kinds() const { return kinds_; }
  Task<Result<>> learn_kinds();
  /// Makes the namespace of DROVER_TOKEN the default one. `login` stores it, but for that token only the server knows.
  Task<> adopt_token_namespace();
  std::string ns() const { return ns_.empty() ? usual_ns_ : ns_; }
  bool was_given_namespace() const { return !ns_.empty(); }
  Target target(const Kind& kind, std::string name = {}) const {
    return {&kind, kind.namespaced ? ns() : "", std::move(name)};
  }

  /// Sends a request and returns the reply's body. A status of 400 or more becomes the server's own error.
  Task<Result<StreamPtr>> open(HttpRequest request);
  /// Like `open`, but returns the reply's headers too.
  Task<Result<HttpResponse>> exchange(HttpRequest request);
  Task<Result<json::object>> call(HttpRequest request);
  Task<Result<json::object>> get(const Target& target, Pairs query = {});
  Task<Result<json::object>> send(std::string method, std::string path, const json::object& body, Pairs query = {});

 private:
  Task<Result<StreamPtr>> connect();
  void take_news(const HttpResponse& response);

  Transport transport_;
  std::string token_;
  std::string ns_;
  std::string given_host_;
  std::string usual_ns_{default_namespace};
  bool has_token_of_context_ = false;
  /// The name of the saved context whose token this is, or empty.
  std::string context_;
  ClusterNews news_;
  Kinds kinds_;
};

/// The header that asks for a Table.
Pairs table_headers();
/// The text of one column in the first row of a Table.
std::string cell_of(Peek table, std::string_view column);

/// A watch that lists again when it has fallen too far behind, or when the leader changes.
class ListWatcher {
 public:
  struct WatchEvent {
    /// ADDED, MODIFIED, DELETED, or LISTED for the whole list.
    std::string type;
    json::object object;
  };

  ListWatcher(Client& client, HttpRequest list) : client_(client), list_(std::move(list)) {}
  Task<Result<WatchEvent>> next();

 private:
  Client& client_;
  HttpRequest list_;
  std::string version_;
  StreamPtr stream_;
  std::optional<StreamReader> lines_;
};

/// Watches one object by name.
class ObjectWatcher {
 public:
  ObjectWatcher(Client& client, const Target& target);
  /// Returns the object as it is now, and on later calls after each change. The result is empty while the object does
  /// not exist.
  Task<Result<json::object>> next();

 private:
  ListWatcher watcher_;
};

/// Parses a document from the server into its typed object.
template <class T>
Result<std::shared_ptr<const T>> typed(json::object document) {
  ValidationErrors faults(T::info().name, Source::ourselves);
  const std::shared_ptr<Object> object = read_object(T::info(), std::move(document), faults);
  TRY(faults.result());
  return std::static_pointer_cast<const T>(object);
}

/// Reads what an ObjectWatcher gave, for a command that cannot go on without the object.
template <class T>
Result<std::shared_ptr<const T>> typed_unless_deleted(const Target& target, json::object document) {
  if (document.empty()) return fail(Code::not_found, "{} has been deleted", target.title());
  return typed<T>(std::move(document));
}

}  // namespace drover
