#include "base/cron.hpp"

#include <absl/time/time.h>

#include <algorithm>

#include "base/text.hpp"

namespace drover {
namespace {

/// From one 29 February to the next, at worst.
constexpr int longest_gap_in_days = 8 * 366;

struct CronField {
  std::string_view name;
  std::int64_t least;
  std::int64_t most;
  std::string_view words;
  /// Where `*` and `N/STEP` end. A weekday may be written as 7, but a step must not reach Sunday a second time.
  std::int64_t open_end = most;

  Result<std::int64_t> value_of(std::string_view text) const {
    const std::vector<std::string_view> known = split(words, ' ');
    const auto word = std::ranges::find(known, lowercase(text));
    const std::int64_t value =
        word != known.end() && !text.empty() ? least + (word - known.begin()) : parse_integer(text).value_or(-1);
    if (value >= least && value <= most) return value;
    return fail(Code::invalid, "the {} must be from {} to {}, not {}", name, least, most, quote(text));
  }

  Result<std::bitset<60>> read(std::string_view text) const {
    std::bitset<60> values;
    const std::int64_t span = open_end - least + 1;
    for (const std::string_view item : split(text, ',')) {
      const auto [range, stride] = cut(item, '/').value_or(std::pair(item, "1"));
      const std::int64_t step = parse_integer(stride).value_or(0);
      if (step < 1 || step > span)
        return fail(Code::invalid, "a step of the {} must be from 1 to {}, not {}", name, span, quote(stride));
      const auto [from, to] = cut(range, '-').value_or(std::pair(range, range));
      const bool is_any = range == "*" || range == "?";
      TRY_LET(first, is_any ? least : value_of(from));
      TRY_LET(last, is_any || (from == range && item != range) ? std::max(first, open_end) : value_of(to));
      if (last < first) return fail(Code::invalid, "the range {} runs backwards", quote(range));
      for (std::int64_t value = first; value <= last; value += step) values.set(value);
    }
    return values;
  }
};

constexpr std::array cron_fields{CronField{"minute", 0, 59}, CronField{"hour", 0, 23}, CronField{"day", 1, 31},
                                 CronField{"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"},
                                 CronField{"weekday", 0, 7, "sun mon tue wed thu fri sat", 6}};

/// Whether a day or a weekday field leaves the choice to the other one. As in Kubernetes, `*/2` does not.
bool is_unrestricted(std::string_view field) {
  return std::ranges::any_of(split(field, ','), [](std::string_view item) { return is_among(item, "* ? */1 ?/1"); });
}

std::string_view spelt_out(std::string_view text) {
  static const NameMap<std::string_view> shorthands{
      {"@hourly", "0 * * * *"},  {"@daily", "0 0 * * *"},  {"@midnight", "0 0 * * *"}, {"@weekly", "0 0 * * 0"},
      {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}};
  const std::string_view* fields = lookup(shorthands, text);
  return fields == nullptr ? text : *fields;
}

}  // namespace

Result<> check_time_zone(const std::string& name) {
  // The library would also open any file by its path, and take the server's own zone.
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '/' || letter == '_' || letter == '-' || letter == '+';
  };
  absl::TimeZone zone;
  if (!name.empty() && !name.starts_with('/') && name != "localtime" && std::ranges::all_of(name, is_plain) &&
      absl::LoadTimeZone(name, &zone))
    return {};
  return fail(Code::invalid, "the server knows no time zone {}; write one like Europe/Paris", quote(name));
}

Result<Cron> Cron::parse(std::string_view text, std::string zone) {
  TRY(check_time_zone(zone));
  Cron cron;
  cron.zone_ = std::move(zone);
  std::vector<std::string_view> words = split(spelt_out(trim(text)), ' ');
  std::erase(words, "");
  if (words.size() == 2 && words[0] == "@every") {
    TRY_LET(every, parse_duration(words[1]));
    if (every < 1s || every % 1s != 0s) return fail(Code::invalid, "@every takes whole seconds, from 1s up");
    cron.every_ = every;
    return cron;
  }
  if (words.size() != cron_fields.size())
    return fail(Code::invalid,
                "{} is not a schedule; write minute, hour, day, month and weekday, as in \"0 3 * * mon\"", quote(text));
  for (std::size_t i = 0;
       Values * values : {&cron.minutes_, &cron.hours_, &cron.days_, &cron.months_, &cron.weekdays_}) {
    TRY_LET(read, cron_fields.at(i).read(words[i]));
    *values = read;
    ++i;
  }
  if (cron.weekdays_[7]) cron.weekdays_.set(0);
  cron.takes_either_day_ = !is_unrestricted(words[2]) && !is_unrestricted(words[4]);
  if (cron.next_after(Time()) == Time::max())
    return fail(Code::invalid, "{} names a day that never comes", quote(text));
  return cron;
}

bool Cron::has_day(int month, int day, int weekday) const {
  return months_[month] && (takes_either_day_ ? days_[day] || weekdays_[weekday] : days_[day] && weekdays_[weekday]);
}

Time Cron::next_after(Time time) const {
  if (every_ > 0s) return Time((time.time_since_epoch() / every_ + 1) * every_);
  absl::TimeZone zone;
  absl::LoadTimeZone(zone_, &zone);
  const absl::CivilHour now = absl::ToCivilHour(absl::FromUnixMillis(time.time_since_epoch().count()), zone);
  Time best = Time::max();
  const auto consider = [&](absl::Time moment) {
    if (const Time next{Duration(absl::ToUnixMillis(moment))}; next > time) best = std::min(best, next);
  };
  // No change of the clocks that is still in use is larger.
  constexpr int leeway = 2;
  absl::CivilHour end = now + 24 * longest_gap_in_days;
  for (absl::CivilHour hour = now - leeway; hour < end; ++hour) {
    const int weekday = (static_cast<int>(absl::GetWeekday(hour)) + 1) % 7;
    if (!hours_[hour.hour()] || !has_day(hour.month(), hour.day(), weekday)) continue;
    for (int minute = 0; minute < 60; ++minute) {
      if (!minutes_[minute]) continue;
      const absl::TimeZone::TimeInfo found = zone.At(absl::CivilMinute(hour) + minute);
      consider(found.kind == absl::TimeZone::TimeInfo::SKIPPED ? found.trans : found.pre);
      if (found.kind == absl::TimeZone::TimeInfo::REPEATED && hours_.count() == 24) consider(found.post);
    }
    if (best != Time::max()) end = std::min(end, hour + leeway + 1);
  }
  return best;
}

std::optional<Time> Cron::latest_in(Time since, Time now) const {
  if (next_after(since) > now) return std::nullopt;
  // There may be very many, so the stretch is halved until only the last is in it.
  for (Time none_after = now; none_after - since > 1s;) {
    const Time middle = since + (none_after - since) / 2;
    if (next_after(middle) <= now) {
      since = middle;
    } else {
      none_after = middle;
    }
  }
  return next_after(since);
}

}  // namespace drover
