#pragma once

#include "cli/client/client.hpp"
#include "cli/nodes/host_commands.hpp"
#include "cli/nodes/ssh.hpp"

namespace drover {

/// A copy of Drover that can be sent to a host.
struct Binary {
  std::string bytes;
  /// The binary's architecture, as `uname -m` prints it.
  std::string machine;
  std::string sha256;
};

/// What is the same for every host of one `node add` or `node upgrade`.
struct SetupPlan {
  HostOptions options;
  /// The programs that `--binary` names, followed by the running program.
  std::vector<Binary> binaries;
  /// The fingerprint of the cluster's certificate authority.
  std::string pin;
  std::string server_version;
  Strings server_addresses;

  /// Loads the binaries and asks the server about itself. Fails unless the caller is an admin.
  static Task<Result<SetupPlan>> make(Client& client, HostOptions options);
};

/// What a host has of Drover.
struct HostSurvey {
  /// The path of the program that the host's systemd unit runs, or would run.
  std::string program;
  /// The SHA-256 of that file, and of the agent's process. Each is empty if there is none.
  std::string installed_hash;
  std::string running_hash;
  /// The servers and the flags that its agent is started with, or is to be.
  std::string servers;
  Strings flags;
  /// Whether `flags` are just as the host has saved them.
  bool has_same_flags = false;
  /// Empty unless it has joined this cluster.
  std::string node_name;

  std::string flag(std::string_view name) const;
  std::string data_folder() const;
  bool routes() const { return std::ranges::count(flags, "--no-routing") == 0; }
};

/// The steps that `node add` and `node upgrade` take on one host. It keeps what it has changed there, so that a failure
/// can say what is left.
class HostSetup {
 public:
  HostSetup(const SetupPlan& plan, std::string address) : plan_(plan), address_(std::move(address)) {}

  /// Logs in and looks around. `given_flags` take the place of saved flags of the same name. It is an error if the host
  /// cannot be a node of this cluster.
  Task<Result<>> connect(Strings given_flags);
  /// Copies the binary to beside its place, runs its doctor, and installs the packages that are lacking.
  Task<Result<>> prepare();
  /// Removes a copy that `prepare` has made, if it was not put in place.
  Task<> clean_up();

  /// As `SshConnection::run`. An error says that `step`, such as "join", has failed.
  Task<Result<std::string>> run(std::string step, std::string script, Strings arguments = {},
                                std::string_view input = {}) const;
  Task<Result<std::string>> read_node_name() const;
  /// Prints a line of progress, prefixed with the host's address.
  void tell(std::string_view progress) const;
  void note_change(std::string change) { changes_.push_back(std::move(change)); }
  bool has_changes() const { return !changes_.empty(); }
  /// The error with the host's address, and with what is left there.
  Error explained(const Error& error) const;

  const HostSurvey& survey() const { return survey_; }
  const Binary& binary() const { return *binary_; }
  /// Where `prepare` has left the binary: beside the program, or the program itself if that is the same.
  const std::string& new_program() const { return new_program_; }
  const std::string& new_version() const { return new_version_; }

 private:
  Result<> choose_binary(const std::string& machine);
  void merge_flags(const Strings& saved, Strings given);
  Task<Result<>> check_membership();
  Task<Result<>> copy_binary();
  Task<Result<json::object>> run_doctor_there() const;
  /// Installs the packages that doctor's `report` asks for. Returns true if any was installed.
  Task<Result<bool>> install_packages(Peek report);
  Result<> ask_to_install(const Strings& packages) const;

  const SetupPlan& plan_;
  std::string address_;
  std::unique_ptr<SshConnection> ssh_;
  HostSurvey survey_;
  const Binary* binary_ = nullptr;
  std::string new_program_;
  std::string new_version_;
  Strings changes_;
};

/// Keeps the address by which `node upgrade` will reach the node.
Task<Result<>> record_ssh_address(Client& client, std::string node, std::string address);

}  // namespace drover
