#include "agent/server_connection.hpp"

#include "agent/images/image_links.hpp"
#include "base/log.hpp"

namespace drover {
namespace {

constexpr Duration heartbeat_period = 2s;
/// Half of what a server allows a node, which leaves time to find another.
constexpr Duration longest_server_silence = 5s;

}  // namespace

ServerConnection::ServerConnection(const Host& host, Owner& owner, Dialer dial, Provenance provenance)
    : host_(host), owner_(owner), provenance_(std::move(provenance)), tasks_(host.loop) {
  tasks_.spawn(stay_connected(std::move(dial)));
}

Task<> ServerConnection::stay_connected(Dialer dial) {
  for (std::int64_t failures = 0;; ++failures) {
    Result<StreamPtr> connection = co_await dial();
    if (!connection && connection.error().code == Code::expired) {
      dismissal_ = connection.error();
      co_return changed_.notify();
    }
    const Error end = connection ? co_await converse(std::move(*connection)) : connection.error();
    channel_.reset();
    if (is_refused_as_copy_) {
      log::error("{}", end.message);
      // An agent that knew itself for a copy records nothing: its next start judges by the machine again.
      if (!is_copy()) provenance_.note_verdict(true);
      co_await owner_.stand_down();
      dismissal_ = Error{Code::conflict, end.message};
      co_return changed_.notify();
    }
    if (std::exchange(is_accepted_, false)) failures = 0;
    if (host_.settings.sends_heartbeats && std::exchange(trouble_, end.message) != end.message)
      log::warning("node {} has no server: {}", host_.settings.node, end.message);
    co_await sleep(back_off(50ms, failures, 1s));
  }
}

Task<Error> ServerConnection::converse(StreamPtr connection) {
  channel_.emplace(host_.loop, std::move(connection), wire::Side::agent)
      .send(wire::Hello{wire::protocol_version, host_.settings.node, host_.settings.sends_heartbeats, is_copy()});
  return host_.settings.sends_heartbeats ? race(listen(), beat()) : listen();
}

Task<Result<>> ServerConnection::take(wire::Message& message, Scope& tasks) {
  if (const auto* refusal = std::get_if<wire::Refusal>(&message)) {
    is_refused_as_copy_ = refusal->is_copy;
    co_return fail(Code::forbidden, "{}", refusal->message);
  }
  if (const auto* request = std::get_if<wire::Attach>(&message); request != nullptr && channel_)
    owner_.receive(*request, channel_->tunnel_for(*request), tasks);
  if (auto* directory = std::get_if<wire::Directory>(&message)) owner_.receive(std::move(*directory));
  if (auto* servers = std::get_if<wire::Servers>(&message); servers != nullptr && host_.settings.note_servers)
    tasks.spawn(note_servers(std::move(*servers)));
  auto* assignments = std::get_if<wire::Assignments>(&message);
  if (assignments == nullptr) co_return {};
  CO_TRY(co_await owner_.receive(std::move(*assignments)));
  if (std::exchange(is_accepted_, true)) co_return {};
  if (!std::exchange(has_been_assigned_, true)) provenance_.note_verdict(false);
  if (!std::exchange(trouble_, {}).empty()) log::info("node {} is connected", host_.settings.node);
  owner_.mark_all_unreported();
  tasks.spawn(send_reports());
  co_return {};
}

Task<> ServerConnection::note_servers(wire::Servers servers) {
  for (std::int64_t failures = 0;; ++failures) {
    const Result<> noted = co_await host_.settings.note_servers(servers);
    if (noted) break;
    if (failures == 0)
      log::warning("cannot take in the cluster's servers and authority yet: {}", noted.error().message);
    co_await sleep(back_off(1s, failures, 1min));
  }
  if (channel_) channel_->send(wire::Servers{.pin = servers.pin});
}

Task<Error> ServerConnection::listen() {
  Scope tasks(host_.loop);
  while (channel_) {
    const Result<wire::MessagePtr> message = co_await channel_->receive();
    if (!message) co_return message.error();
    if (const Result<> taken = co_await take(**message, tasks); !taken) co_return taken.error();
  }
  co_return Error();
}

void ServerConnection::send_report() {
  if (!channel_ || !is_accepted_) return;
  if (std::optional<wire::Report> report = owner_.take_report(); report && channel_) channel_->send(std::move(*report));
}

Task<> ServerConnection::send_reports() {
  while (true) {
    send_report();
    co_await changed_.wait();
  }
}

Task<Error> ServerConnection::beat() {
  for (Duration next = host_.loop.uptime() + heartbeat_period; channel_;) {
    const Duration now = host_.loop.uptime();
    const Duration deadline = channel_->last_heard() + longest_server_silence;
    if (now >= deadline) break;
    if (now >= next) {
      channel_->send(wire::Heartbeat{});
      next = now + heartbeat_period;
    }
    co_await sleep(std::min(next, deadline) - now);
  }
  co_return Error{Code::unavailable, "the server has fallen silent"};
}

Task<Result<StreamPtr>> ServerConnection::fetch_image(std::string image) {
  if (!channel_ || !is_accepted_) co_return fail(Code::not_found, "no server can be asked");
  co_return co_await receive_image(*channel_, host_.settings.address, std::move(image));
}

Task<Result<StreamPtr>> ServerConnection::fetch_upload(std::string upload) {
  if (!channel_ || !is_accepted_) co_return fail(Code::unavailable, "no server can be asked");
  co_return co_await channel_->attach({.purpose = wire::Purpose::upload, .upload = std::move(upload)});
}

Task<Error> ServerConnection::until_dismissed() {
  for (;; co_await changed_.wait()) {
    if (dismissal_) co_return *dismissal_;
  }
}

}  // namespace drover
