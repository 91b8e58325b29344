#pragma once

#include "cluster/access/outbound.hpp"
#include "cluster/stacks.hpp"
#include "formats/catalog/rendering.hpp"

namespace drover::catalog {

enum class InstallAction : std::uint8_t { install, reconfigure, upgrade };
constexpr std::array<std::string_view, 3> names_of(InstallAction /*unused*/) {
  return {"install", "reconfigure", "upgrade"};
}

/// What a user asks of a Stack.
struct Order {
  std::string entry;
  NameMap<std::string> answers;
  Strings unset;
  Strings with;
  Strings without;
  std::optional<std::string> pull_secret;
  /// That of an earlier dry run, if it is to go ahead only with the entries that were shown then.
  std::string digest;
  std::optional<Strings> constraints;
  std::optional<AutoUpgrade> auto_upgrade;
  bool ends_auto_upgrade = false;

  static void describe(Fields<Order>& fields);
};

/// The pointers are good until the transaction ends.
struct Installed {
  std::vector<Admitted> applied;
  Stacked stacked;
  Strings warnings;
};

/// Installs, reconfigures or upgrades one Stack, all in one transaction.
class Installer {
 public:
  /// The config of an image that a node has, or nothing.
  using AskNodes = std::function<Task<json::object>(std::string image)>;

  Installer(const State& state, InstallAction occasion, std::string ns, std::string stack, Order order)
      : state_(state), occasion_(occasion), ns_(std::move(ns)), name_(std::move(stack)), order_(std::move(order)) {}

  /// Looks up the images that the entries leave something to. It changes nothing.
  Task<> glean(AskNodes ask_nodes, AddressGuard guard);
  /// From the state as it is now. An error is about the order as a whole; the Rendering has its own verdict.
  Result<Rendering> render();
  /// For what `render` has just given.
  Result<Installed> carry_out(Transaction& transaction, const Rendering& rendering, const Caller& caller);

  /// Used where the Stack's Secret no longer has one, as after an upgrade that is being taken back.
  NameMap<std::string> earlier_passwords;

 private:
  /// What a Stack was made from, so that it can be reconfigured whatever becomes of the catalog.
  struct Memory {
    NameMap<EntrySpec> entries;
    /// By part: `image`, `config`, and `keepsVolumes` if its first config was not to be had.
    NameMap<json::object> images;

    static void describe(Fields<Memory>& fields);
  };

  Result<InstallRequest> wishes_for(const Stack* stack) const;
  Rendering render_wishes(const std::string& id);
  /// For an install: renders with those answers of an uninstalled namesake that lead to the data that it has left.
  Rendering render_with_left_data(const std::string& id);
  Result<EntrySpec> entry_called(const std::string& id);
  json::object image_config(const std::string& part, const std::string& image);
  Task<Result<json::object>> look_up(std::string image, const AskNodes& ask_nodes, const AddressGuard& guard);
  Result<> check_names_are_free(const Rendering& rendering, Strings& warnings) const;
  Result<> remember(Transaction& transaction, const Rendering& rendering);
  Result<> remember_auto_upgrade(Transaction& transaction, const Caller& caller) const;

  const State& state_;
  InstallAction occasion_;
  std::string ns_;
  std::string name_;
  Order order_;
  InstallRequest install_request_;
  Memory before_;
  Memory after_;
  NameMap<Result<json::object>> gleaned_;
  std::set<std::string> wanted_images_;
  Strings warnings_;
};

/// The name of the Pin that holds what a Stack was made from.
std::string memory_of(std::string_view stack);

/// A digest of the copies of the entries that the Rendering is made from.
std::string digest_of(const Rendering& rendering);

}  // namespace drover::catalog
