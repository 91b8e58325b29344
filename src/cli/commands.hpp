#pragma once

#include <cstdint>
#include <optional>

#include "base/task.hpp"
#include "base/text.hpp"

namespace drover {

class Client;

/// The exit codes. `exec` gives its command's own.
namespace exit_code {
inline constexpr int done = 0;
inline constexpr int failed = 1;
inline constexpr int bad_input = 2;
inline constexpr int done_in_part = 3;
}  // namespace exit_code

/// An exit code, or an error for the caller to print.
using Exit = Task<Result<int>>;

struct WaitOptions {
  bool wanted = false;
  Duration timeout = 5min;
};

struct ServerOptions {
  std::string data;
  bool no_node = false;
  std::int64_t simulate = 0;
  std::string name;
  std::string docker;
  Strings labels;
  Strings capacity;
  Strings reserve;
};
Exit run_server(ServerOptions options);

struct ApplyOptions {
  Strings files;
  bool dry_run = false;
  WaitOptions wait;
};
Exit run_apply(Client& client, ApplyOptions options);

struct GetOptions {
  Strings words;
  std::string output;
  std::string selector;
  std::string field_selector;
  bool all_namespaces = false;
  bool watch = false;
  bool show_labels = false;
  bool no_headers = false;
};
Exit run_get(Client& client, GetOptions options);
/// `options.words` may name one object, whose events are wanted.
Exit run_events(Client& client, GetOptions options);
Exit run_describe(Client& client, GetOptions options);

struct RemoveOptions {
  Strings words;
  Strings files;
  std::string selector;
  std::string cascade;
  bool all = false;
  bool force = false;
  bool data = false;
  bool dry_run = false;
  bool ignore_not_found = false;
  WaitOptions wait{true};
};
Exit run_delete(Client& client, RemoveOptions options);

Exit run_label(Client& client, Strings words);
Exit run_secret_set(Client& client, std::string name, Strings entries);
Exit run_why(Client& client, std::string target);

struct ScaleOptions {
  std::string workload;
  std::int64_t to = 0;
  bool dry_run = false;
  WaitOptions wait;
};
Exit run_scale(Client& client, ScaleOptions options);

struct LogsOptions {
  std::string target;
  std::string container;
  std::optional<std::int64_t> tail;
  bool follow = false;
  bool timestamps = false;
};
Exit run_logs(Client& client, LogsOptions options);

struct ExecOptions {
  std::string target;
  std::string container;
  Strings command;
  bool input = false;
  bool tty = false;
};
Exit run_exec(Client& client, ExecOptions options);

}  // namespace drover
