#include "api/rest/views/trouble.hpp"

#include "api/common/status.hpp"
#include "base/cron.hpp"
#include "cluster/listing.hpp"
#include "controllers/certificates/certifier.hpp"
#include "model/backup_target.hpp"
#include "model/cluster_server.hpp"
#include "model/job.hpp"
#include "model/notifier.hpp"
#include "model/stack.hpp"
#include "model/sync.hpp"
#include "state/data_group.hpp"

namespace drover {
namespace {

/// Of each kind. A thousand failed Jobs must not hide one lost node.
constexpr std::int64_t most_troubles_listed = 20;
constexpr Duration time_to_become_ready = 5min;
constexpr Duration failed_job_concern = 24h;

struct Trouble {
  std::string problem;
  std::string cause;
  Time since;
};
using MaybeTrouble = std::optional<Trouble>;

std::vector<std::pair<const BackupTarget*, Result<Cron>>> schedules_of_backups(const State& state) {
  std::vector<std::pair<const BackupTarget*, Result<Cron>>> schedules;
  for (const BackupTarget* target : state.view<BackupTarget>()) {
    if (!target->spec.is_suspended)
      schedules.emplace_back(target, Cron::parse(target->spec.cron, target->spec.time_zone));
  }
  return schedules;
}

struct TroubleFinder {
  const State& state;
  Certifier& certifier;
  Time now;
  /// Those that are not suspended.
  std::vector<std::pair<const BackupTarget*, Result<Cron>>> backup_schedules = schedules_of_backups(state);

  static MaybeTrouble of(const ClusterServer& server) {
    if (server.status.phase != ServerPhase::lost) return std::nullopt;
    return Trouble{"Lost", server.status.message.empty() ? "it has stopped reporting" : server.status.message};
  }

  static MaybeTrouble of(const Node& node) {
    const NodeStatus& status = node.status;
    // Whoever has fenced it knows.
    if (node.spec.availability == Availability::fenced) return std::nullopt;
    if (!node.is_ready())
      return Trouble{std::string(name_of(status.phase)),
                     status.message.empty() ? "its agent is silent" : status.message};
    if (!status.network.failure.empty()) return Trouble{"NoNetwork", status.network.failure};
    if (status.network.traffic == Traffic::blocked || status.network.traffic == Traffic::partial)
      return Trouble{"TrafficBlocked", status.network.traffic_message};
    if (!status.gpu_failure.empty()) return Trouble{"GpusUnknown", status.gpu_failure};
    for (const GpuDevice& gpu : status.gpu_devices) {
      if (!gpu.fault.empty() && node.spec.withdrawn_gpus.contains(gpu.id()))
        return Trouble{"GpuFailed", fmt::format("GPU {}: {}", gpu.index, gpu.fault), gpu.fault_time};
    }
    return std::nullopt;
  }

  MaybeTrouble of(const Workload& workload) const {
    const WorkloadStatus& status = workload.status;
    const RolloutStatus& rollout = status.rollout;
    // A Job that waits for room is in its queue, which is no trouble.
    if (workload.spec.is_job()) return std::nullopt;
    if (const Condition* stalled = status.holds("Stalled"))
      return Trouble{stalled->reason, stalled->message, stalled->since};
    if (rollout.failure) return Trouble{"RolloutFailed", rollout.failure->message};
    if (rollout.phase == RolloutPhase::waiting && rollout.until == Time())
      return Trouble{"AwaitsPromotion", "its rollout goes on once it is promoted"};
    const auto ready = std::ranges::find(status.conditions, "Ready", &Condition::type);
    if (ready == status.conditions.end() || status.ready >= status.desired || rollout.is_under_way() ||
        ready->since + time_to_become_ready > now)
      return std::nullopt;
    return Trouble{"NotReady", fmt::format("{} of {} are ready", status.ready, status.desired), ready->since};
  }

  MaybeTrouble of(const Job& job) const {
    if (job.status.phase != JobPhase::failed || job.status.finished + failed_job_concern < now) return std::nullopt;
    return Trouble{"Failed", job.status.message, job.status.finished};
  }

  static MaybeTrouble of(const BackupTarget& target) {
    return target.trouble().empty() ? MaybeTrouble() : Trouble{"Failing", std::string(target.trouble())};
  }

  MaybeTrouble of(const Volume& volume) const {
    if (volume.status.standby && !volume.status.standby->failure.empty())
      return Trouble{"StandbyFailed", volume.status.standby->failure};
    if (!volume.status.seen || !why_not_backed_up(state, volume).empty()) return std::nullopt;
    for (const auto& [target, cron] : backup_schedules) {
      const BackupRecord* known = lookup(volume.status.backups, target->meta.name);
      const BackupRecord record = known == nullptr ? BackupRecord() : *known;
      if (!record.failure.empty()) return Trouble{"BackupFailed", record.failure, record.tried};
      // The round after the last backup may still be under way. The one after that is not.
      const Time last = std::max({record.taken, volume.meta.created, target->meta.created});
      if (cron && cron->next_after(cron->next_after(last)) < now)
        return Trouble{"BackupOld", fmt::format("it has missed a backup to {}", target->meta.name), last};
    }
    return std::nullopt;
  }

  static MaybeTrouble of(const Sync& sync) {
    const SyncStatus& status = sync.status;
    if (sync.spec.is_paused || status.phase == SyncPhase::pending || status.phase == SyncPhase::synced)
      return std::nullopt;
    return Trouble{std::string(name_of(status.phase)),
                   status.phase == SyncPhase::drifted ? join_some(status.drift) : status.message};
  }

  static MaybeTrouble of(const Stack& stack) {
    const AutoUpgradeStatus& status = stack.status.auto_upgrade;
    const bool has_failed = status.phase == UpgradePhase::idle && (!status.rejected.empty() || status.since != Time());
    return has_failed && !status.message.empty() ? Trouble{"UpgradeFailed", status.message} : MaybeTrouble();
  }

  MaybeTrouble of(const Service& service) const {
    for (const Route& route : service.spec.routes) {
      if (!route.tls) continue;
      const Result<CertificateFacts> facts = certifier.certificate_of(service, route);
      if (!facts && service.meta.created + time_to_become_ready < now)
        return Trouble{"NoCertificate", fmt::format("for {}: {}", route.host, facts.error().message)};
      if (facts && warning_time_of(*facts) <= now)
        return Trouble{"CertificateExpiring",
                       fmt::format("that for {} is good until {}", route.host, format_time(facts->expires))};
    }
    return std::nullopt;
  }

  static MaybeTrouble of(const Notifier& notifier) {
    return notifier.status.failure.empty() ? MaybeTrouble() : Trouble{"Failing", notifier.status.failure};
  }
};

/// Adds to the reply's `items`, and counts in its `totals`.
template <class T>
Task<> add_troubles(const Call& call, json::object& reply) {
  const Kind& kind = T::info();
  const std::string ns = kind.namespaced ? call.request.query.get("namespace") : "";
  if (!authorize(call.caller, Verb::read, kind, ns, "")) co_return;
  const TroubleFinder finder{call.cluster.state(), call.backends.certifier, call.cluster.loop().now()};
  std::int64_t total = 0;
  co_await visit_in_slices(finder.state, kind, ns, [&](const Object& object) {
    const MaybeTrouble found = finder.of(*object.as<T>());
    if (!found || ++total > most_troubles_listed) return;
    json::object item{{"kind", kind.name},        {"plural", kind.plural},     {"namespace", object.meta.ns},
                      {"name", object.meta.name}, {"problem", found->problem}, {"cause", found->cause}};
    if (found->since != Time()) item["since"] = format_time(found->since);
    append_at(reply, "items", std::move(item));
  });
  if (total > 0) reply["totals"].get_object()[kind.plural] = total;
}

template <class... Ts>
Task<json::object> troubles_among(const Call& call) {
  json::object reply{{"items", json::array()}, {"totals", json::object()}};
  for (const auto add : {&add_troubles<Ts>...}) co_await add(call, reply);
  co_return reply;
}
}  // namespace

Task<Result<HttpResponse>> serve_trouble(const Call& call) {
  CO_TRY(call.allow_only({"namespace"}));
  CO_TRY(authorize(call.caller, Verb::read, Workload::info(), call.request.query.get("namespace"), ""));
  // Causes come before their effects.
  co_return json_response(to_json(
      co_await troubles_among<ClusterServer, Node, Workload, Sync, Stack, Service, BackupTarget, Volume, Notifier, Job>(
          call)));
}

}  // namespace drover
