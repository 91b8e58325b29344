#include "cli/nodes/gpus.hpp"

#include <algorithm>

#include "cli/client/client.hpp"
#include "cli/client/targets.hpp"
#include "cli/output.hpp"
#include "model/node.hpp"

namespace drover {
namespace {

Result<Target> gpu_host_called(const Client& client, const std::string& name) {
  TRY_LET(targets, parse_targets(client, name.starts_with("node/") ? Strings{name} : Strings{"node", name}));
  return targets.front();
}

Task<Result<std::shared_ptr<const Node>>> fetch_gpu_host(Client& client, std::string name) {
  CO_TRY_LET(target, gpu_host_called(client, name));
  CO_TRY_LET(document, co_await client.get(target));
  co_return typed<Node>(std::move(document));
}

std::string gpu_status_text(const Node& node, const GpuDevice& device) {
  if (const std::string* cause = lookup(node.spec.withdrawn_gpus, device.id())) return "Withdrawn: " + *cause;
  if (node.spec.withdrawn_gpus.contains(device.parent)) return "Withdrawn with its GPU";
  if (device.state == GpuState::unknown) return "Unknown: " + node.status.gpu_failure;
  return std::string(name_of(device.state));
}

void add_gpu_rows(const Node& node, std::vector<Strings>& rows) {
  for (const GpuDevice& device : node.status.gpu_devices) {
    const std::int64_t mebibytes = device.memory.whole() >> 20U;
    rows.push_back({node.meta.name, device.index, device.uuid, device.model,
                    mebibytes == 0 ? "" : fmt::format("{}Mi", mebibytes), join(device.links, ","),
                    gpu_status_text(node, device)});
  }
  if (node.status.gpu_devices.empty() && !node.status.gpu_failure.empty())
    say_to_stderr(fmt::format("No GPUs from {}: {}.", node.meta.name, node.status.gpu_failure));
}

/// An index may stand for two GPUs, if one is missing and another has taken its place. Then the one that `is_withdrawn`
/// is meant.
Result<std::string> id_of_gpu(const Node& node, const std::string& name, bool is_withdrawn) {
  Strings ids;
  std::int64_t others = 0;
  for (const GpuDevice& device : node.status.gpu_devices) {
    if (!device.is_called(name)) continue;
    if (node.spec.withdrawn_gpus.contains(device.id()) == is_withdrawn) {
      ids.push_back(device.id());
    } else {
      ++others;
    }
  }
  if (ids.size() == 1) return ids.front();
  if (!ids.empty())
    return fail(Code::bad_request, "{} could be {}; give the whole UUID", quote(name), join(ids, " or "));
  if (is_withdrawn && node.spec.withdrawn_gpus.contains(name)) return name;
  if (others == 0) return fail(Code::not_found, "{} has no GPU {}; see drover gpu list", node.title(), quote(name));
  return fail(Code::conflict, "the GPU {} of {} is {}", name, node.title(),
              is_withdrawn ? "not withdrawn" : "withdrawn already");
}

/// A null `cause` restores the GPU.
Task<Result<json::object>> patch_withdrawal(Client& client, const Node& node, const std::string& id,
                                            json::value cause) {
  json::object patch;
  object_in(patch, "spec.withdrawnGpus")[id] = std::move(cause);
  co_return co_await client.send("PATCH", client.target(Node::info(), node.meta.name).path(), patch);
}

}  // namespace

Exit run_gpu_list(Client& client, std::string node) {
  std::vector<Strings> rows{{"Node", "GPU", "UUID", "Model", "Memory", "NVLink", "Status"}};
  if (node.empty()) {
    CO_TRY_LET(list, co_await client.get(client.target(Node::info())));
    for (json::value& item : array_at(list, "items")) {
      CO_TRY_LET(one, typed<Node>(std::move(item.as_object())));
      add_gpu_rows(*one, rows);
    }
  } else {
    CO_TRY_LET(one, co_await fetch_gpu_host(client, node));
    add_gpu_rows(*one, rows);
  }
  if (rows.size() == 1) {
    say_to_stderr("There are no GPUs.");
  } else {
    print_rows(rows);
  }
  co_return exit_code::done;
}

Exit run_gpu_withdraw(Client& client, std::string node, std::string gpu, std::string cause) {
  CO_TRY_LET(host, co_await fetch_gpu_host(client, node));
  CO_TRY_LET(id, id_of_gpu(*host, gpu, false));
  CO_TRY(co_await patch_withdrawal(client, *host, id, json::string(cause)));
  say(fmt::format("The GPU {} of {} is withdrawn. What ran on it is stopped, and placed anew.", id, host->title()));
  co_return exit_code::done;
}

Exit run_gpu_restore(Client& client, std::string node, std::string gpu) {
  CO_TRY_LET(host, co_await fetch_gpu_host(client, node));
  CO_TRY_LET(id, id_of_gpu(*host, gpu, true));
  CO_TRY(co_await patch_withdrawal(client, *host, id, nullptr));
  const bool is_there = std::ranges::any_of(host->status.gpu_devices, [&](const GpuDevice& device) {
    return device.id() == id && device.state != GpuState::missing;
  });
  say(fmt::format("The GPU {} of {} is {}.", id, host->title(),
                  is_there ? "restored" : "not there, and is forgotten. If it comes back, it is handed out"));
  co_return exit_code::done;
}

}  // namespace drover
