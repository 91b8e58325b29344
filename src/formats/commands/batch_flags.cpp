#include "formats/commands/batch_flags.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "model/job.hpp"

namespace drover {
namespace {

bool is_clock_number(std::string_view text) {
  return !text.empty() && text.size() < 8 && text.find_first_not_of("0123456789") == text.npos;
}

/// Reads `SIGNAL`, `SIGNAL@TIME` or `@TIME`. As in Slurm, a bare number is seconds.
Result<json::object> checkpoint_of(std::string_view text) {
  // Slurm's prefix for "signal the script itself", which is the only process that a container's signal goes to.
  if (text.starts_with("B:")) text.remove_prefix(2);
  const auto halves = cut(text, '@');
  std::string signal(halves ? halves->first : text);
  std::ranges::transform(signal, signal.begin(), [](unsigned char letter) { return std::toupper(letter); });
  json::object checkpoint;
  if (!signal.empty() || !halves) {
    if (!signal.starts_with("SIG")) signal.insert(0, "SIG");
    constexpr auto known = names_of(CheckpointSignal::term);
    if (std::ranges::count(known, signal) == 0)
      return fail(Code::invalid, "{} does not begin with TERM, INT, HUP, QUIT, USR1 or USR2; write it like USR1@90",
                  quote(text));
    checkpoint["signal"] = signal;
  }
  if (!halves) return checkpoint;
  TRY_LET(time, parse_duration(fmt::format("{}{}", halves->second, is_clock_number(halves->second) ? "s" : "")));
  checkpoint["time"] = format_duration(time);
  return checkpoint;
}

template <class T>
Result<T> read_as_flag(std::string_view flag, Result<T> value) {
  if (!value) return fail(Code::bad_request, "{}: {}", flag, value.error().message);
  return value;
}

}  // namespace

Result<Duration> parse_time_limit(std::string_view text) {
  if (text.find_first_not_of("0123456789:-") != text.npos) return parse_duration(text);
  const auto with_days = cut(text, '-');
  const std::vector<std::string_view> clock = split(with_days ? with_days->second : text, ':');
  if (clock.empty() || clock.size() > 3 || !std::ranges::all_of(clock, is_clock_number) ||
      (with_days && !is_clock_number(with_days->first)))
    return fail(Code::invalid, "{} is not a time; write one like 90m, 1h30m, 1:30:00 or 2-12:00:00", quote(text));
  if (!with_days && clock.size() == 1)
    return fail(Code::invalid, "{0} has no unit; write {1}m for minutes, as Slurm reads it, or {1}s or {1}h",
                quote(text), text);
  if (!with_days && clock.size() == 2)
    return fail(Code::invalid, "{0} is ambiguous; write {1}m{2}s, as Slurm reads it, or {1}h{2}m", quote(text),
                clock[0], clock[1]);
  std::string ours = with_days ? fmt::format("{}d", with_days->first) : "";
  for (std::size_t i = 0; i < clock.size(); ++i) ours += fmt::format("{}{}", clock[i], std::string_view("hms")[i]);
  return parse_duration(ours);
}

Result<> add_batch_fields(const BatchFlags& flags, json::object& spec) {
  if (flags.time) {
    TRY_LET(limit, read_as_flag("--time", parse_time_limit(*flags.time)));
    if (limit == 0s) return fail(Code::bad_request, "--time: it must be more than nothing; leave it out for no limit");
    spec["timeLimit"] = format_duration(limit);
  }
  if (flags.array) {
    TRY_LET(array, read_as_flag("--array", JobArray::parse(*flags.array)));
    spec["array"] = array.text();
  }
  if (flags.signal) {
    TRY_LET(checkpoint, read_as_flag("--signal", checkpoint_of(*flags.signal)));
    spec["checkpoint"] = std::move(checkpoint);
  }
  if (flags.waits_for_nodes) spec["waitForNodes"] = true;
  return {};
}

}  // namespace drover
