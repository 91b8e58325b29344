#include "server/peers/etcd_member.hpp"

#include "base/log.hpp"
#include "io/child.hpp"
#include "io/file_trees.hpp"

namespace drover {
namespace {

/// etcd logs lines of JSON, and its last says why it gives up.
std::string last_words_of_etcd(const SupervisedProgram& process) {
  const json::value line = parse_json(split(trim(process.errors()), '\n').back()).value_or(nullptr);
  const Peek entry(line);
  if (!entry["msg"].exists()) return process.last_words();
  return entry["msg"].text() + (entry["error"].exists() ? ": " + entry["error"].text() : "");
}

/// Releases before 3.5 refuse to start on Arm without this.
NameMap<std::string> etcd_variables() {
#ifdef __aarch64__
  return {{"ETCD_UNSUPPORTED_ARCH", "arm64"}};
#else
  return {};
#endif
}

}  // namespace

Result<> check_can_run_etcd(const Endpoint& bound) {
  if (!has_program("etcd") || (!has_program("etcdutl") && !has_program("etcdctl")))
    return fail(Code::conflict,
                "several servers need etcd 3.4 or newer, with etcdctl or etcdutl; install Debian's etcd-server and "
                "etcd-client, or the like");
  if (bound.port > std::numeric_limits<std::uint16_t>::max() - 2)
    return fail(Code::conflict, "etcd takes the two ports after that of --listen, and there are none after {}",
                bound.port);
  return {};
}

Strings EtcdMember::command_for(const StoreMembership& membership) const {
  const Endpoint advertised = Endpoint::parse(membership.address).value_or(bound_);
  Strings words{"etcd", "--name=" + membership.name, "--data-dir=" + qualified(folder_, membership.data_folder),
                "--listen-peer-urls=https://" + etcd_peer_endpoint(bound_).text(),
                "--listen-client-urls=https://" + etcd_client_endpoint(bound_).text(),
                "--initial-advertise-peer-urls=" + etcd_peer_url(membership.address),
                "--advertise-client-urls=https://" + etcd_client_endpoint(advertised).text(),
                "--initial-cluster=" + membership.initial_cluster, "--initial-cluster-token=" + membership.store_id,
                membership.is_founder ? "--initial-cluster-state=new" : "--initial-cluster-state=existing",
                // Without this, a member that was cut off unseats the leader when it comes back.
                "--pre-vote=true", "--quota-backend-bytes=8589934592",
                // etcd keeps this many entries of its log in memory.
                "--snapshot-count=5000", "--logger=zap", "--log-level=error"};
  for (const std::string_view side : {"--", "--peer-"}) {
    words.insert(words.end(),
                 {fmt::format("{}client-cert-auth", side), fmt::format("{}cert-file={}/member.crt", side, folder_),
                  fmt::format("{}key-file={}/member.key", side, folder_),
                  fmt::format("{}trusted-ca-file={}/authorities.crt", side, folder_)});
  }
  return words;
}

Task<Result<>> EtcdMember::start(StoreMembership membership) {
  co_await stop();
  CO_TRY(check_can_run_etcd(bound_));
  CO_TRY(make_private_folder(folder_));
  CO_TRY(update_file(folder_ + "/member.crt", membership.certificate, 0600));
  CO_TRY(update_file(folder_ + "/member.key", membership.key, 0600));
  CO_TRY(update_file(folder_ + "/authorities.crt", join(membership.trusted, ""), 0600));
  CO_TRY_LET(tls, membership.tls());
  probe_ = std::make_shared<EtcdClient>(EtcdSettings{{membership.etcd_endpoints().front()}, tls});
  tasks_.spawn(keep_running(command_for(membership)));
  co_return {};
}

Task<> EtcdMember::keep_running(Strings words) {
  for (std::int64_t failures = 0;; ++failures) {
    const Duration began = loop_.uptime();
    Result<std::unique_ptr<SupervisedProgram>> started = SupervisedProgram::start(loop_, {words, etcd_variables()});
    std::string why = started ? "" : started.error().message;
    if (started) {
      process_ = std::move(*started);
      const int exit_code = co_await process_->follow([](std::string_view /*line*/) {});
      why = fmt::format("etcd exited with code {}: {}", exit_code, last_words_of_etcd(*process_));
    }
    if (std::exchange(trouble_, why) != why) log::warning("{}", why);
    if (loop_.uptime() - began > 1min) failures = 0;
    co_await sleep(back_off(200ms, failures, 5s));
  }
}

Task<> EtcdMember::stop() {
  tasks_.cancel();
  probe_.reset();
  // A member that leads etcd hands that over first.
  if (process_) co_await process_->stop(5s);
  process_.reset();
}

Task<bool> EtcdMember::is_serving() {
  const std::shared_ptr<EtcdClient> probe = probe_;
  if (!probe) co_return false;
  const json::object status =
      (co_await with_timeout(900ms, probe->call("maintenance/status", {}, 3s))).value_or(json::object());
  const bool knows_leader = Peek(status)["leader"].exists() && Peek(status)["leader"].text() != "0";
  if (knows_leader) trouble_.clear();
  co_return knows_leader;
}

Task<Result<>> EtcdMember::until_serving(Duration patience) {
  trouble_.clear();
  for (const Duration deadline = loop_.uptime() + patience; !co_await is_serving(); co_await sleep(50ms)) {
    if (!trouble_.empty()) co_return fail(Code::conflict, "{}", trouble_);
    if (loop_.uptime() > deadline)
      co_return fail(Code::conflict, "etcd has not answered within {}", format_duration(patience));
  }
  co_return {};
}

bool EtcdMember::has_data(const StoreMembership& membership) const {
  return exists(fmt::format("{}/{}/member/snap/db", folder_, membership.data_folder));
}

Task<Result<>> EtcdMember::copy_into_new_store(StoreMembership last, StoreMembership next) const {
  // The new etcd has another id, so the old members cannot take part in it if they come back.
  const Strings words{has_program("etcdutl") ? "etcdutl" : "etcdctl",
                      "snapshot",
                      "restore",
                      fmt::format("{}/{}/member/snap/db", folder_, last.data_folder),
                      "--skip-hash-check",
                      "--name=" + next.name,
                      "--data-dir=" + qualified(folder_, next.data_folder),
                      "--initial-cluster=" + next.initial_cluster,
                      "--initial-cluster-token=" + next.store_id,
                      "--initial-advertise-peer-urls=" + etcd_peer_url(next.address)};
  CO_TRY_LET(program, SupervisedProgram::start(loop_, {words, {{"ETCDCTL_API", "3"}}}));
  if (co_await program->follow([](std::string_view /*line*/) {}) != 0)
    co_return fail(Code::failed, "{} failed: {}", words.front(), program->last_words());
  co_return sync_file_system(folder_);
}

void EtcdMember::remove_data_except(const StoreMembership& membership) const {
  for (const std::string& name : names_in_folder(folder_).value_or(Strings())) {
    if (name.starts_with("member-") && name != membership.data_folder) remove_folder(qualified(folder_, name));
  }
}

}  // namespace drover
