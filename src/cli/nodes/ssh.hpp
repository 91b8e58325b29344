#pragma once

#include "base/stream.hpp"
#include "io/child.hpp"
#include "io/files.hpp"
#include "model/names.hpp"

namespace drover {

/// `[USER@]HOST`, or `ssh://[USER@]HOST[:PORT]`. Nothing that passes can be taken for an option of ssh, or for more
/// than a word by a ProxyCommand's shell.
FieldError check_ssh_address(std::string_view address);

/// One login by the user's own `ssh`, with their configuration, agent and prompts. It ends when this is destroyed.
class SshConnection {
 public:
  /// Logs in, and sees that the user is root or may use sudo. `config` is a file for `ssh -F`, or empty.
  static Task<Result<std::unique_ptr<SshConnection>>> open(std::string address, std::string config);

  SshConnection(std::string address, TemporaryFolder folder)
      : address_(std::move(address)), folder_(std::move(folder)) {}

  /// Runs a script under `sh -e` as root, and gives its standard output. It is an error unless it exits 0.
  /// The script's lines are joined, so each command ends in a semicolon. `arguments` are its $1 and on, and show in the
  /// host's list of processes: a secret goes in `input`.
  Task<Result<std::string>> run(std::string script, Strings arguments = {}, std::string_view input = {}) const;

 private:
  Task<Result<>> log_in(std::string config);
  Task<Result<>> become_root();
  /// As the user who logged in.
  Task<Result<ProgramOutcome>> run_words(Strings words, std::string_view input) const;
  std::string control_socket() const { return folder_.path() + "/ssh"; }

  std::string address_;
  TemporaryFolder folder_;
  /// The ssh that holds the connection. It also ends if we are killed, since its input then closes.
  StreamPtr master_;
  /// Empty for root.
  Strings sudo_;
  /// With its line's end. Empty if sudo asks for none.
  std::string sudo_password_;
};

}  // namespace drover
