#pragma once

#include "dispatcher/directory/builder.hpp"

namespace drover {

/// What the server knows of the directory that one node has.
struct DirectoryCopy {
  /// What the node said that it had when it connected. Unset once it has been brought up to date.
  std::optional<wire::PartVersions> reported;
  /// The namespaces' parts that it has, each with the uptime at which it last needed that.
  NameMap<Duration> private_parts;
  /// Of its certificates. 0 for none.
  std::int64_t certificates_version = 0;
};

/// Makes the messages that bring each node up to date with one delta. Nodes that need the same share the same bytes.
class DirectoryRound {
 public:
  using Message = std::shared_ptr<const std::string>;

  /// Each node is to confirm `receipt` if it `wants_receipts`, and otherwise only one that has just connected.
  DirectoryRound(const DirectoryBuilder& builder, DirectoryBuilder::Delta delta, std::int64_t receipt,
                 bool wants_receipts, Duration now)
      : builder_(builder), delta_(std::move(delta)), receipt_(receipt), wants_receipts_(wants_receipts), now_(now) {}

  /// Afterwards `copy` is as the node will have it.
  std::vector<Message> messages_for(const std::string& node, DirectoryCopy& copy);

 private:
  enum class Certificates : std::uint8_t { unchanged, none, all };
  struct Contents {
    bool is_private = false;
    bool is_complete = false;
    bool is_first = false;
    Certificates certificates = Certificates::unchanged;
    /// Parts.
    Strings changed;
    Strings whole;
    Strings dropped;

    auto operator<=>(const Contents&) const = default;
  };

  Contents private_contents(const std::string& node, DirectoryCopy& copy) const;
  Contents shared_contents(const std::string& node, DirectoryCopy& copy);
  wire::Directory directory_with(const Contents& contents) const;
  Message message_with(const Contents& contents);

  const DirectoryBuilder& builder_;
  DirectoryBuilder::Delta delta_;
  std::int64_t receipt_;
  bool wants_receipts_;
  Duration now_;
  /// Unset until a node needs them.
  std::optional<wire::PartVersions> shared_versions_;
  std::map<Contents, Message> made_;
};

}  // namespace drover
