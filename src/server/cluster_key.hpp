#pragma once

#include "server/data_folder.hpp"

namespace drover {

/// This server's copy of the key that seals Secrets, and the key pair by which it gets a new one.
class ClusterKey {
 public:
  /// Makes the file if it is missing. Servers that do so at the same moment get the same key.
  static Result<ClusterKey> open(std::string path, const DataFolder& folder);
  static Result<> write(const std::string& path, std::string_view key);
  /// The public half of the folder's key pair, which is made if it is missing.
  static Result<std::string> public_key_in(const DataFolder& folder);

  const std::string& current() const { return current_; }
  /// Of the key in the file, which is behind if a new one could not be written.
  const std::string& stored_id() const { return stored_id_; }
  const std::string& public_key() const { return public_key_; }
  /// Takes the new key from a key ring, and gives it.
  Result<std::string> take_from(std::string_view ring);

 private:
  std::string path_;
  std::string current_;
  std::string stored_id_;
  std::string private_key_;
  std::string public_key_;
};

}  // namespace drover
