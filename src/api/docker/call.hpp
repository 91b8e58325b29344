#pragma once

#include <set>

#include "cluster/access/access.hpp"
#include "dispatcher/engines.hpp"
#include "io/http.hpp"

namespace drover::docker {

/// A request to the Docker API.
struct Call : Engines {
  Caller caller;
  HttpRequest request;
  /// The container, image, volume or network that the path names.
  std::string subject;
  /// What follows that in the path.
  std::string action;
  /// The replicas that may have a container whose id starts with `subject`, once `narrow_down_subject` has looked.
  std::optional<std::vector<ObjectPtr>> possible_subjects;
  /// For the audit log: the namespace and the title of each object that the request has turned out to be about.
  mutable std::set<std::pair<std::string, std::string>> touched;

  /// Where it makes things, unless it says otherwise.
  std::string usual_namespace() const { return caller.ns.empty() ? std::string(default_namespace) : caller.ns; }
  bool sees(std::string_view ns) const { return caller.sees(ns); }
  /// Those whose containers the caller sees. An empty name stands for all.
  Strings seen_namespaces() const { return caller.namespaces.empty() ? Strings{caller.ns} : caller.namespaces; }
  /// As the engine reads one.
  bool flag(std::string_view parameter) const;
  /// No body counts as an empty one.
  Result<json::object> body() const;
};

/// Sends the client's own request to a node's engine, at another path.
Reply pass_on(const Call& call, std::string node, std::string path);

HttpResponse reply_with(const json::value& body, int status = 200);
HttpResponse error_reply(const Error& error);
/// The line that ends a stream of progress, such as a pull's, when it has failed.
std::string error_in_progress(const Error& error);
inline HttpResponse no_content() { return {204}; }

/// Without Drover's own.
Labels users_labels(Labels all);

}  // namespace drover::docker
