#include "cli/daemon/local_node.hpp"

#include "agent/eviction.hpp"
#include "agent/network/network_manager.hpp"
#include "agent/runtime/docker/docker_runtime.hpp"
#include "agent/runtime/native/native_runtime.hpp"
#include "base/encoding.hpp"
#include "base/log.hpp"
#include "base/sealing.hpp"
#include "cli/daemon/machine_record.hpp"
#include "cli/daemon/runtime_choice.hpp"
#include "io/endpoint.hpp"
#include "io/interfaces.hpp"
#include "io/process.hpp"
#include "io/socket.hpp"
#include "io/worker.hpp"
#include "model/hook_url.hpp"

namespace drover {
namespace {

constexpr std::int64_t most_gpus = 1024;

/// Assignments hold Secrets and the directory holds keys, so the file is sealed with a key that follows from the node's
/// own.
class FileCheckpoint final : public Checkpoint {
 public:
  FileCheckpoint(const DataFolder& folder, DataFile file, std::string_view node_key)
      : file_(file), path_(folder.path_of(file)), key_(hash_of(node_key)) {}

  Result<std::string> read() override {
    if (!exists(path_)) return "";
    TRY_LET(sealed, read_file(path_, 1U << 30U));
    std::optional<std::string> text = unseal(key_, name_of(file_), sealed);
    if (!text) return fail(Code::failed, "{} is damaged, or is not of this node's key", path_);
    return std::move(*text);
  }
  Task<Result<>> write(std::string plain) override {
    return worker_.run<Result<>>([path = path_, text = seal(key_, name_of(file_), plain)] {
      Result<> written = write_private_file(path, text);
      // Nothing is safer than what is out of date.
      if (!written) (void)remove_file(path);
      return written;
    });
  }

 private:
  DataFile file_;
  std::string path_;
  std::string key_;
  Worker worker_;
};

Result<NameMap<std::string>> parse_pairs(std::string_view flag, const Strings& given) {
  NameMap<std::string> pairs;
  for (const std::string& word : given) {
    const auto halves = cut(word, '=');
    if (!halves) return fail(Code::bad_request, "{}: write {} as KEY=VALUE", flag, quote(word));
    if (!pairs.emplace(halves->first, halves->second).second)
      return fail(Code::bad_request, "{}: {} is given twice", flag, quote(halves->first));
  }
  return pairs;
}

Result<Amounts> parse_amounts(std::string_view flag, const Strings& given) {
  TRY_LET(pairs, parse_pairs(flag, given));
  Amounts amounts;
  for (const auto& [name, text] : pairs) {
    const Result<Quantity> amount = Quantity::parse(text);
    if (!amount) return while_doing(flag, amount.error());
    amounts[name] = *amount;
  }
  ValidationErrors faults(flag, Source::user);
  check_amounts(amounts, faults);
  if (Resources::of(amounts)[gpu_resource] > most_gpus * whole_gpu)
    faults.add(gpu_resource, fmt::format("is above the limit of {}", most_gpus));
  if (Resources::of(amounts)[gpu_resource] % whole_gpu != 0) faults.add(gpu_resource, "a node counts whole units");
  TRY(faults.result());
  return amounts;
}

Strings outward_addresses() {
  Strings outward;
  for (const std::string& address : local_addresses()) {
    if (!is_loopback(address) && !is_link_local(address)) outward.push_back(usual_spelling(address));
  }
  return outward;
}

Result<AgentSettings> node_settings(const NodeOptions& options) {
  TRY_LET(labels, parse_pairs("--label", options.labels));
  ValidationErrors faults("--label", Source::user);
  check_user_labels(labels, faults);
  TRY(faults.result());
  TRY_LET(capacity, parse_amounts("--capacity", options.capacity));
  TRY_LET(reserve, parse_amounts("--reserve", options.reserve));
  for (const auto& [name, count] : Resources::of(reserve).counted) {
    if (name != gpu_resource && !capacity.contains(name))
      return fail(Code::bad_request, "--reserve: --capacity gives no {}", quote(name));
  }
  for (const std::string& group : options.groups) {
    if (const FieldError objection = check_short_name(group)) return fail(Code::bad_request, "--group: {}", *objection);
  }
  if (!options.address.empty() && !is_ip_address(options.address))
    return fail(Code::bad_request, "--address: {} is not an IP address", quote(options.address));
  return AgentSettings{.node = options.name,
                       .address = options.address,
                       .other_addresses = outward_addresses(),
                       .labels = labels,
                       .groups = options.groups,
                       .capacity = capacity,
                       .reserve = Resources::of(reserve),
                       .sends_heartbeats = true};
}

Result<std::int64_t> log_limit_of(const NodeOptions& options) {
  constexpr std::int64_t least = 1 << 20;
  if (options.keep_logs.empty()) return LogArchive::default_limit;
  const Result<Quantity> size = Quantity::parse(options.keep_logs);
  if (!size || (size->millis() != 0 && size->whole() < least))
    return fail(Code::bad_request, "--keep-logs: {} is neither 0 nor a size of at least 1Mi, such as 512Mi or 2Gi",
                quote(options.keep_logs));
  return size->whole();
}

Result<std::unique_ptr<Runtime>> open_runtime(Loop& loop, const RuntimeChoice& choice, const DataFolder& folder,
                                              const NodeOptions& options) {
  if (!choice.is_native)
    return std::make_unique<DockerRuntime>(choice.path, options.uses_engine_networking ? "" : folder.absolute_path());
  Strings needed_programs{"ip", "bridge", "nft"};
  if (!options.no_dns) needed_programs.emplace_back("dnsmasq");
  const std::string place =
      choice.path.empty() ? DataFolder::qualified_path(folder.absolute_path(), DataFile::native_runtime) : choice.path;
  return NativeRuntime::open(loop, {place, {.insecure = options.insecure_registries}, needed_programs});
}

/// The containers of one runtime would run on unseen beside their replacements on the other.
Result<> check_can_change_runtime(const std::string& stored, const RuntimeChoice& choice, Checkpoint& assignments,
                                  std::string_view node) {
  const RuntimeChoice last = RuntimeChoice::parse(stored).value_or(choice);
  if (last.url() == choice.url() || (!last.is_native && !choice.is_native)) return {};
  TRY_LET(text, assignments.read());
  TRY_LET(saved, decode<wire::Assignments>(text.empty() ? "{}" : text, "assignments"));
  if (saved.replicas.empty()) return {};
  return fail(Code::bad_request,
              "this node has {} on {}, so it cannot change to {}; start it as before, and run drover node drain {} "
              "--with-data first",
              counted(std::ssize(saved.replicas), "replica"), last.title(), choice.title(), node);
}

Task<Result<std::int64_t>> evict_from(Runtime& runtime, const DataFolder& folder) {
  CO_TRY_LET(name, folder.read(DataFile::node_name));
  CO_TRY_LET(key, folder.read(DataFile::node_key));
  const Result<std::string> saved = FileCheckpoint(folder, DataFile::assignments, key).read();
  if (!saved) co_return while_doing("cannot tell the node's containers from others", saved.error());
  if (saved->empty()) co_return 0;
  CO_TRY_LET(assignments, decode<wire::Assignments>(*saved, "assignments"));
  // The native runtime changes nothing until it has found its programs.
  if (!runtime.capabilities().has_engine) CO_TRY(co_await runtime.describe());
  CO_TRY_LET(count, co_await evict_node(runtime, assignments.cluster, name));
  co_await Router::dismantle(folder.absolute_path());
  remove_folder(folder.path_of(DataFile::logs));
  CO_TRY(remove_file(folder.path_of(DataFile::directory)));
  CO_TRY(remove_file(folder.path_of(DataFile::images)));
  CO_TRY(remove_file(folder.path_of(DataFile::assignments)));
  co_return count;
}

}  // namespace

Result<> check_node_options(const NodeOptions& options) {
  TRY(node_settings(options));
  TRY(log_limit_of(options));
  return check_runtime_flags(options);
}

Result<std::unique_ptr<LocalNode>> LocalNode::from(const NodeOptions& options) {
  TRY_LET(settings, node_settings(options));
  TRY_LET(log_limit, log_limit_of(options));
  TRY(RuntimeChoice::from(options, ""));
  return std::make_unique<LocalNode>(options, std::move(settings), log_limit);
}

Result<> LocalNode::settle_in(Loop& loop, const DataFolder& folder) {
  TRY_LET(name, folder.node_name(settings_.node));
  TRY_LET(key, folder.node_key());
  TRY_LET(machine, MachineRecord::read(folder));
  TRY_LET(last_runtime, folder.read(DataFile::engine));
  TRY_LET(choice, RuntimeChoice::from(options_, last_runtime));
  if (machine.shares_engine_with_original(folder, choice.url()))
    return fail(Code::bad_request, "{} is a copy of the folder of the node {}, whose agent is running on this host",
                folder.absolute_path(), name);
  checkpoint_ = std::make_unique<FileCheckpoint>(folder, DataFile::assignments, key);
  TRY(check_can_change_runtime(last_runtime, choice, *checkpoint_, name));
  TRY_LET(runtime, open_runtime(loop, choice, folder, options_));
  runtime_ = std::move(runtime);
  TRY(folder.write(DataFile::engine, choice.url()));
  provenance_.is_copy = [machine, &folder] { return machine.is_copy(folder); };
  provenance_.note_verdict = [this, &folder](bool is_copy) {
    if (const Result<> written = MachineRecord::write(folder, settings_.address, is_copy); !written)
      log::error("cannot record which machine the node is: {}", written.error().message);
  };
  settings_.node = name;
  key_ = key;
  directory_ = std::make_unique<FileCheckpoint>(folder, DataFile::directory, key);
  routing_ = {!options_.no_routing, !options_.no_dns, choice.is_native ? "" : choice.path, folder.absolute_path()};
  settings_.restic_cache = folder.path_of(DataFile::restic_cache);
  settings_.make_network = [this](Host& host, HostNetwork::OnChange on_change) {
    return std::make_unique<NetworkManager>(host, routing_, *directory_, std::move(on_change));
  };
  settings_.checkpoint = checkpoint_.get();
  images_ = std::make_unique<FileCheckpoint>(folder, DataFile::images, key);
  settings_.image_checkpoint = images_.get();
  TRY_LET(logs, LogArchive::open(folder.path_of(DataFile::logs), log_limit_));
  logs_ = std::move(logs);
  settings_.logs = logs_.get();
  return {};
}

void LocalNode::suggest_address(Ipv4 address) {
  if (!address || address.bits >> 24U == 127) address = likeliest_address();
  if (settings_.address.empty() && address) settings_.address = address.text();
}

Task<Result<std::int64_t>> LocalNode::evict(const DataFolder& folder) { return evict_from(*runtime_, folder); }

Task<Result<std::int64_t>> evict_local_node(const DataFolder& folder, std::string docker) {
  CO_TRY_LET(last_runtime, folder.read(DataFile::engine));
  if (last_runtime.empty() && docker.empty()) co_return 0;
  CO_TRY_LET(choice, RuntimeChoice::parse(docker.empty() ? last_runtime : docker));
  CO_TRY_LET(runtime, open_runtime(co_await CurrentLoop(), choice, folder, {.no_dns = true}));
  co_return co_await evict_from(*runtime, folder);
}

}  // namespace drover
