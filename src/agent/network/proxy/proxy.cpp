#include "agent/network/proxy/proxy.hpp"

#include <csignal>

#include "base/encoding.hpp"
#include "io/child.hpp"
#include "io/files.hpp"
#include "io/interfaces.hpp"
#include "io/socket.hpp"

namespace drover {
namespace {

constexpr const char* config_file = "haproxy.cfg";
constexpr const char* draft_file = "draft.cfg";

}  // namespace

Result<std::string> Proxy::keep_file(std::string_view contents) {
  const std::string file = path("tls/" + short_hash(contents, 32));
  TRY(update_file(file, contents, 0600));
  return *files_in_use_.insert(file).first;
}

Result<> Proxy::list_certificates(const NameMap<std::string>& by_host, ProxyHost& host) {
  std::string list;
  host.certified_hosts.clear();
  for (const auto& [name, pem] : by_host) {
    TRY_LET(file, keep_file(pem));
    if (refused_.contains(file)) continue;
    // The certificate serves this host alone, whatever others it names.
    list += fmt::format("{} {}\n", file, name);
    host.certified_hosts.insert(name);
  }
  TRY_LET(file, list.empty() ? "" : keep_file(list));
  host.certificate_list = file;
  return {};
}

Task<Result<>> Proxy::check(std::string config) {
  CO_TRY(update_file(path(draft_file), config, 0600));
  CO_TRY(co_await run_program({"haproxy", "-c", "-f", path(draft_file)}));
  co_return {};
}

Task<Result<>> Proxy::load(std::string config) {
  const std::optional<int> old = pid();
  if (old && read_file(path(config_file), config.size()) == config) co_return {};
  CO_TRY(co_await check(config));
  Strings words{"haproxy", "-D", "-f", path(draft_file), "-p", haproxy_.pid_file()};
  // The new one takes over the very sockets, so no connection is refused in between.
  if (old) words.insert(words.end(), {"-x", path("control.sock"), "-sf", std::to_string(*old)});
  CO_TRY(co_await run_program(std::move(words)));
  CO_TRY(update_file(path(config_file), config, 0600));
  for (const std::string& file : files_under(path("tls")).value_or(Strings())) {
    if (!files_in_use_.contains(file)) (void)remove_file(file);
  }
  co_return {};
}

Task<Result<Strings>> Proxy::update(const wire::Directory& directory) {
  const wire::Certificates certificates = directory.certificates.value_or(wire::Certificates());
  ProxyHost host{.control_socket = path("control.sock"), .thumbprint = certificates.thumbprint};
  Strings warnings;
  const std::set<std::int64_t> ports = proxy_ports(directory);
  if (ports.empty()) retire();
  if (ports.empty()) co_return warnings;
  for (const std::int64_t port : ports) {
    if (is_port_free("tcp", port, Sharing::with_our_own)) continue;
    host.taken_ports.insert(port);
    warnings.push_back(fmt::format("the proxy cannot have port {}: something else listens there", port));
  }
  if (waiting_ != nullptr && is_port_free("tcp", waiting_port, Sharing::with_our_own))
    host.waiting_socket = waiting_->socket_path();
  files_in_use_.clear();
  CO_TRY(make_private_folder(folder_));
  CO_TRY(make_private_folder(path("tls")));
  CO_TRY(list_certificates(certificates.by_host, host));
  const std::string config = haproxy_config(directory, host);
  if (config.empty()) retire();
  Result<> loaded = config.empty() ? Result<>() : co_await load(config);
  if (!loaded && has_program("haproxy")) {
    // One namespace's bad certificate must not hold up the routes of all.
    for (const auto& entry : certificates.by_host) {
      CO_TRY(list_certificates({entry}, host));
      if (!co_await check(haproxy_config(directory, host))) refused_.insert(keep_file(entry.second).value_or(""));
    }
    CO_TRY(list_certificates(certificates.by_host, host));
    loaded = co_await load(haproxy_config(directory, host));
    if (!loaded) refused_.clear();
  }
  CO_TRY(loaded);
  for (const auto& [name, pem] : certificates.by_host) {
    if (!host.certified_hosts.contains(name))
      warnings.push_back(fmt::format("HAProxy refuses the certificate for {}", name));
  }
  co_return warnings;
}

Task<Result<ProxyCounts>> Proxy::count_requests() {
  const Loop& loop = co_await CurrentLoop();
  const std::int64_t arrivals = waiting_ == nullptr ? 0 : waiting_->arrivals();
  if (loop.uptime() < counts_expire_ && arrivals == arrivals_counted_) co_return counts_;
  const Result<StreamPtr> control = co_await connect_unix(path("control.sock"));
  if (!control) co_return fail(Code::failed, "its proxy is not running");
  // Of every section, the backend's line.
  CO_TRY(co_await (*control)->write("show stat -1 2 -1\n"));
  CO_TRY_LET(table, co_await read_to_end(**control, 64U << 20U));
  counts_expire_ = loop.uptime() + 50ms;
  arrivals_counted_ = arrivals;
  co_return counts_ = read_proxy_counts(table);
}

void Proxy::retire() {
  haproxy_.signal(SIGUSR1);
  remove_folder(folder_);
}

void Proxy::kill() {
  for (const int one : processes_with_argument(haproxy_.pid_file())) ::kill(one, SIGTERM);
}

}  // namespace drover
