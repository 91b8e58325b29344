#pragma once

#include "agent/runtime/native/host_ports.hpp"
#include "agent/runtime/native/launch.hpp"
#include "agent/runtime/native/sessions.hpp"
#include "io/folder_watch.hpp"

namespace drover {

class NativeVolumes;

/// The containers of the native runtime, through their whole lives. Their folders are the truth, and this is an index
/// of those.
class NativeContainers {
 public:
  NativeContainers(NativeContext& context, NativeVolumes& volumes)
      : context_(context), volumes_(volumes), sessions_(context), tasks_(context.loop) {}

  /// Reads the folders. Call it once, first.
  Result<> load();
  /// Finds the programs, and sees to what the last agent left half done. Nothing starts before this has succeeded.
  Task<Result<>> prepare();

  /// By id.
  const NameMap<NativeContainerPtr>& all() const { return by_id_; }
  /// By name or by id.
  Result<NativeContainerPtr> find(std::string_view name) const;
  /// The layer that holds only the pause program.
  const std::string& pause_layer() const { return pause_layer_; }
  const std::string& oci_runtime() const { return programs_.runtime(); }

  /// `conflict` if the name is taken.
  Result<> add(ContainerRecord record);
  /// These two run to their ends even if their tasks are cancelled.
  Task<Result<>> start(NativeContainerPtr container);
  Task<Result<>> remove(NativeContainerPtr container);
  /// `signal` is empty for the container's own.
  Task<Result<>> stop(NativeContainerPtr container, Duration timeout, std::string signal = {});
  void send_signal(NativeContainer& container, int number);
  Task<Result<>> set_frozen(NativeContainerPtr container, bool freezes);

  Result<StreamPtr> attach(NativeContainer& container) const;
  Task<Result<Execution>> exec(NativeContainerPtr container, SessionRequest request) {
    return sessions_.open(programs_, std::move(container), std::move(request));
  }
  Sessions& sessions() { return sessions_; }
  /// Writes the rules for host ports anew.
  Task<Result<>> restore_host_ports();

 private:
  Task<Result<>> to_its_end(Task<Result<>> change);
  Task<Result<>> start_in_turn(NativeContainerPtr container);
  Task<Result<>> remove_in_turn(NativeContainerPtr container);
  Task<Result<>> begin_run(NativeContainerPtr container, std::int64_t number);
  Task<Result<Launch>> plan_run(NativeContainerPtr container, std::int64_t number);
  /// The descriptor must stay open until the container has been set up.
  Result<FileDescriptor> join_sandbox(const std::string& id, RunSetting& setting) const;
  void connect_consoles(NativeContainer& container, std::int64_t number) const;
  /// Clears away a run whose command was never let go, or whose conmon has died.
  Task<> destroy_run(std::string run_id);
  /// Follows the present run until it has exited.
  Task<> watch(NativeContainerPtr container);
  /// Gives up what only a running container holds.
  Task<> release(NativeContainerPtr container);
  Task<Result<>> load_host_ports();
  Task<> keep_rotating_logs();
  void announce(const NativeContainer& container, std::string action, Labels details = {});

  NativeContext& context_;
  NativeVolumes& volumes_;
  OciPrograms programs_;
  std::string apparmor_profile_;
  std::string pause_layer_;
  NameMap<NativeContainerPtr> by_id_;
  NameMap<NativeContainerPtr> by_name_;
  /// The runs that the last agent had set up, and not started.
  Strings abandoned_runs_;
  bool is_prepared_ = false;
  Sessions sessions_;
  HostPortTable host_ports_;
  std::unique_ptr<FolderWatch> log_watch_;
  Scope tasks_;
};

}  // namespace drover
