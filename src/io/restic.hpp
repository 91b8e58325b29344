#pragma once

#include "base/json.hpp"
#include "io/supervised.hpp"

namespace drover {

/// The keys of a repository's login, as its Secret has them.
namespace restic_login {
inline constexpr const char* password = "password";
inline constexpr const char* ssh_key = "sshKey";
inline constexpr const char* known_hosts = "knownHosts";
inline constexpr const char* access_key_id = "accessKeyId";
inline constexpr const char* secret_access_key = "secretAccessKey";
inline constexpr const char* region = "region";
inline constexpr const char* ca_certificate = "caCertificate";
}  // namespace restic_login

enum class RepositoryType : std::uint8_t { folder, sftp, s3 };

/// An error says what is wrong with the address.
Result<RepositoryType> type_of_repository(std::string_view repository);

struct ResticSnapshot {
  std::string id;
  Time taken;
  /// What it is a backup of. restic knows this as the host.
  std::string subject;
  /// Of the tags, those of the form KEY=VALUE.
  NameMap<std::string> tags;

  std::string tag(std::string_view key) const;
};

/// Runs restic on one repository. No secret is on its command line or on a disk.
/// An `unavailable` error is one that may pass, such as a lock or a program that was killed.
class Restic {
 public:
  /// Writes what is to be saved, and succeeds only if that is whole.
  using Source = std::function<Task<Result<>>(Stream&)>;

  /// `cache` is a folder, or empty for none.
  Restic(std::string repository, NameMap<std::string> login, std::string cache)
      : repository_(std::move(repository)), login_(std::move(login)), cache_(std::move(cache)) {}

  const std::string& repository() const { return repository_; }
  const NameMap<std::string>& login() const { return login_; }
  Restic with_password(std::string password) const;

  /// Gives what restic prints.
  Task<Result<std::string>> run(Strings words) const;
  /// `not_found` if no repository is there, and `unauthorized` if the password is not one of its own.
  Task<Result<std::string>> id() const;
  Task<Result<>> add_password(std::string password) const;
  /// Oldest first. `filters` are restic's flags.
  Task<Result<std::vector<ResticSnapshot>>> snapshots(Strings filters) const;

  /// These two give the snapshot's id. `flags` say what to file it under.
  Task<Result<std::string>> save_folder(FolderView view, Strings flags) const;
  Task<Result<std::string>> save_stream(std::string file_name, Source source, Strings flags) const;
  /// `lock` is as in a ProgramSpec.
  Task<Result<>> restore(std::string snapshot, FolderView into, int lock) const;

 private:
  struct Invocation;

  Result<Invocation> invoke(Loop& loop, Strings words, ProgramSpec spec = {}) const;

  std::string repository_;
  NameMap<std::string> login_;
  std::string cache_;
};

}  // namespace drover
