#include "model/index_set.hpp"

#include <algorithm>

namespace drover {
namespace {

constexpr std::size_t longest_short_text = 200;

/// One item of a list of indexes: `7`, `0-9` or `0-90:10`.
struct IndexItem {
  std::int64_t first = 0;
  std::int64_t last = 0;
  std::int64_t step = 1;
};

Result<IndexItem> read_index_item(std::string_view item) {
  using Halves = std::pair<std::string_view, std::string_view>;
  const Halves stepped = cut(item, ':').value_or(Halves(item, "1"));
  const std::optional<Halves> range = cut(stepped.first, '-');
  const Halves ends = range.value_or(Halves(item, item));
  const IndexItem read{parse_integer(ends.first).value_or(-1), parse_integer(ends.second).value_or(-1),
                       parse_integer(stepped.second).value_or(-1)};
  if (read.first < 0 || read.last < 0 || read.step < 1)
    return fail(Code::invalid, "{} is not an index or a range; write one like 7, 0-99 or 0-90:10", quote(item));
  if (read.last < read.first) return fail(Code::invalid, "the range {} ends before it begins", quote(item));
  if (read.last > highest_array_index || read.step > highest_array_index)
    return fail(Code::invalid, "{} goes past the highest index, {}", quote(item), highest_array_index);
  return read;
}

/// For a value that is written as text. YAML reads a lone index as a number.
template <class T, class Self>
struct IndexTextType : ScalarType<T, Self> {
  void read(const json::value& given, void* value, ValidationErrors& faults) const override {
    if (!expect(given.is_string() || given.is_int64(), "indexes such as 0-99", given, faults)) return;
    Result<T> parsed =
        Self::parse(given.is_string() ? std::string(given.get_string()) : std::to_string(given.get_int64()));
    if (!parsed) return faults.add(parsed.error().message);
    this->in(value) = std::move(*parsed);
  }
  void write(const void* value, JsonWriter& out) const override { out.string(this->in(value).text()); }
  json::object schema() const override { return type_of<std::string>().schema(); }
};

struct IndexSetType final : IndexTextType<IndexSet, IndexSetType> {
  /// A Job with no array may have this many completions.
  static Result<IndexSet> parse(std::string_view text) { return IndexSet::parse(text, 10 * most_array_indexes); }
};

struct JobArrayType final : IndexTextType<JobArray, JobArrayType> {
  static Result<JobArray> parse(std::string_view text) { return JobArray::parse(text); }
};

}  // namespace

Result<IndexSet> IndexSet::parse(std::string_view text, std::int64_t most) {
  IndexSet set;
  if (text.empty()) return set;
  std::vector<std::int64_t> all;
  for (const std::string_view word : split(text, ',')) {
    TRY_LET(item, read_index_item(trim(word)));
    if (std::ssize(all) + (item.last - item.first) / item.step >= most)
      return fail(Code::invalid, "{} has more indexes than the limit of {}", quote(text), most);
    for (std::int64_t index = item.first; index <= item.last; index += item.step) all.push_back(index);
  }
  std::ranges::sort(all);
  for (const std::int64_t index : all) set.insert(index);
  return set;
}

std::string IndexSet::text() const {
  Strings items;
  const auto is_single = [&](std::size_t at) { return at < ranges_.size() && ranges_[at].first == ranges_[at].last; };
  for (std::size_t at = 0; at < ranges_.size(); ++at) {
    const std::int64_t from = ranges_[at].first;
    if (!is_single(at)) {
      items.push_back(fmt::format("{}-{}", from, ranges_[at].last));
      continue;
    }
    const std::int64_t step = is_single(at + 1) ? ranges_[at + 1].first - from : 0;
    std::size_t end = at;
    while (is_single(end + 1) && ranges_[end + 1].first - ranges_[end].first == step) ++end;
    // A short list is easier to read than a range with a step.
    if (end - at < 4) {
      items.push_back(std::to_string(from));
      continue;
    }
    items.push_back(fmt::format("{}-{}:{}", from, ranges_[end].first, step));
    at = end;
  }
  return join(items, ",");
}

std::string IndexSet::short_text() const {
  std::string whole = text();
  if (whole.size() <= longest_short_text) return whole;
  return whole.substr(0, whole.rfind(',', longest_short_text)) + ",...";
}

std::int64_t IndexSet::size() const {
  std::int64_t count = 0;
  for (const Range& range : ranges_) count += range.last - range.first + 1;
  return count;
}

bool IndexSet::contains(std::int64_t index) const {
  const auto found = std::ranges::lower_bound(ranges_, index, {}, &Range::last);
  return found != ranges_.end() && found->first <= index;
}

std::vector<std::int64_t> IndexSet::first(std::int64_t most) const {
  std::vector<std::int64_t> found;
  for (const Range& range : ranges_) {
    if (std::ssize(found) >= most) break;
    for (std::int64_t index = range.first; index <= range.last && std::ssize(found) < most; ++index)
      found.push_back(index);
  }
  return found;
}

IndexSet IndexSet::without(const IndexSet& other) const {
  IndexSet rest;
  auto gap = other.ranges_.begin();
  for (Range range : ranges_) {
    while (gap != other.ranges_.end() && gap->last < range.first) ++gap;
    for (auto taken = gap; taken != other.ranges_.end() && taken->first <= range.last; ++taken) {
      if (taken->first > range.first) rest.ranges_.push_back({range.first, taken->first - 1});
      range.first = taken->last + 1;
    }
    if (range.first <= range.last) rest.ranges_.push_back(range);
  }
  return rest;
}

void IndexSet::insert(std::int64_t index) {
  const auto near = std::ranges::lower_bound(ranges_, index - 1, {}, &Range::last);
  if (near == ranges_.end() || near->first > index + 1) {
    ranges_.insert(near, {index, index});
    return;
  }
  near->first = std::min(near->first, index);
  near->last = std::max(near->last, index);
  if (const auto after = std::next(near); after != ranges_.end() && after->first == near->last + 1) {
    near->last = after->last;
    ranges_.erase(after);
  }
}

const Type& TypeOf<IndexSet>::get() { return IndexSetType::get(); }

Result<JobArray> JobArray::parse(std::string_view text) {
  const auto halves = cut(text, '%');
  TRY_LET(listed, IndexSet::parse(halves ? halves->first : text));
  if (listed.empty()) return fail(Code::invalid, "{} has no indexes; write it like 0-99 or 0-99%8", quote(text));
  if (!halves) return JobArray{std::move(listed)};
  const std::int64_t at_once = parse_integer(halves->second).value_or(0);
  if (at_once < 1 || at_once > most_indexes_at_once)
    return fail(Code::invalid, "in {}, what follows % is how many run at once, from 1 to {}", quote(text),
                most_indexes_at_once);
  return JobArray{std::move(listed), at_once};
}

std::string JobArray::text() const { return limit ? fmt::format("{}%{}", indexes.text(), *limit) : indexes.text(); }

const Type& TypeOf<JobArray>::get() { return JobArrayType::get(); }

}  // namespace drover
