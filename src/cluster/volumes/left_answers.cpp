#include "cluster/volumes/left_answers.hpp"

namespace drover {
namespace {

/// A longer answer cannot be part of a name.
constexpr std::size_t longest_naming_answer = 253;

/// A Volume may be shared by several Stacks, so each has its own.
std::string answers_annotation(std::string_view stack) { return fmt::format("{}{}", answers_annotations, stack); }

}  // namespace

void leave_answers(Transaction& transaction, const Stack& stack, const Volume& volume) {
  if (stack.spec.format != Format::catalog) return;
  NameMap<std::string> answers = stack.spec.answers;
  std::erase_if(answers, [](const auto& answer) { return answer.second.size() > longest_naming_answer; });
  const std::string key = answers_annotation(stack.meta.name);
  const std::string note = to_json(json::object{{"entry", split(stack.spec.entry, '/').back()},
                                                {"installed", stack.meta.created.time_since_epoch() / 1ms},
                                                {"answers", string_map(answers)}});
  if (const std::string* before = lookup(volume.meta.annotations, key); before == nullptr || *before != note)
    transaction.edit(volume, [&](Volume& next) { next.meta.annotations[key] = note; });
}

LeftData data_left_by(const State& state, std::string_view ns, std::string_view stack, std::string_view entry) {
  const std::string key = answers_annotation(stack);
  std::map<std::int64_t, LeftData> by_install;
  for (const ObjectPtr& volume : state.list(Volume::info(), ns)) {
    const std::string* text = lookup(volume->meta.annotations, key);
    if (text == nullptr || volume->meta.is_being_deleted()) continue;
    const json::object note = parse_json_object(*text).value_or(json::object());
    if (Peek(note)["entry"].text() != split(entry, '/').back()) continue;
    LeftData& left = by_install[Peek(note)["installed"].integer()];
    left.volumes.insert(volume->meta.name);
    left.answers = Peek(note)["answers"].texts();
  }
  return by_install.empty() ? LeftData() : std::move(by_install.rbegin()->second);
}

}  // namespace drover
