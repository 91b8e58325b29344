#pragma once

#include "cli/commands.hpp"
#include "model/stack.hpp"

namespace drover {

struct CatalogOptions {
  std::string name;
  std::string source;
  std::string type;
  std::string ref;
  std::string path;
  /// Each item is a public key, or the path of a file with one.
  Strings keys;
  std::string secret;
  std::string interval;
};
Exit run_catalog_add(Client& client, CatalogOptions options);
Exit run_catalog_list(Client& client, std::string output);
Exit run_catalog_search(Client& client, Strings words, std::string output);
Exit run_catalog_show(Client& client, std::string entry, std::string output);
/// With no names, refreshes every catalog that the caller may refresh.
Exit run_catalog_refresh(Client& client, Strings names);
Exit run_catalog_remove(Client& client, Strings names);

/// `path` is a catalog's folder, or one entry in it.
Exit run_catalog_check(std::string path, Strings keys, bool is_strict);
/// `key` is the file of a secret key, or empty.
Exit run_catalog_publish(std::string folder, std::string key, bool skips_pins);
/// Reads `--key` values: each is a public key, or the path of a file with one.
Result<Strings> public_keys_from(const Strings& words);

struct InstallOptions {
  /// `install`, `reconfigure` or `upgrade`.
  std::string verb;
  std::string entry;
  std::string name;
  Strings settings;
  Strings value_files;
  Strings unset;
  Strings with;
  Strings without;
  std::optional<std::string> pull_secret;
  /// Its `versions` is empty unless the flag was given.
  AutoUpgrade auto_upgrade;
  bool ends_auto_upgrade = false;
  std::string output;
  bool never_asks = false;
  bool dry_run = false;
  WaitOptions wait;
};
Exit run_install(Client& client, InstallOptions options);
Exit run_uninstall(Client& client, std::string stack, bool destroys_data, bool dry_run, WaitOptions wait);
Exit run_stop(Client& client, std::string stack, WaitOptions wait);
Exit run_start(Client& client, std::string stack, WaitOptions wait);

}  // namespace drover
