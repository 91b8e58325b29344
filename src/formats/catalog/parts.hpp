#pragma once

#include "formats/catalog/placeholders.hpp"
#include "formats/catalog/rendering.hpp"
#include "formats/catalog/value_tokens.hpp"
#include "formats/conversion.hpp"

namespace drover::catalog {

/// One entry in a Stack.
struct Part {
  /// The name by which dependents refer to this part. Empty for the entry that the user asked for.
  std::string key;
  /// The name of the part's Workload and Service.
  std::string name;
  Entry entry;
  /// The part's dependencies by key, without optional ones that were not chosen.
  NameMap<Part*> needs;
  /// The names of the workloads that the part has produced.
  Strings workloads;
};

/// The entry and all that it depends on, each after what it needs. An error names a cycle or what is missing.
Result<> gather_parts(std::deque<Part>& parts, const std::string& id, const InstallRequest& install_request,
                      const RenderLookups& lookups, Strings& optional);

/// Resolves each option and placeholder when it is first needed. The results hold tokens, which `ValueTokens` later
/// replaces.
class Values {
 public:
  Values(const std::deque<Part>& parts, const InstallRequest& install_request, const RenderLookups& lookups,
         Rendering& result);

  std::optional<Filling> of_option(const Part& part, const EntryOption& option);
  /// The value of a key of the entry's `provides`, or of `name`, `host` or `port`.
  std::optional<std::string> provided(const Part& part, const std::string& key);
  /// The part's `host` and `port`, with its `provides`, or else its passwords.
  NameMap<std::string> all_provided_by(const Part& part);
  /// `node` with its placeholders filled, or null if a placeholder without a value removes it.
  YamlNode::Ptr filled(const Part& part, const YamlNode::Ptr& node, Diagnostics& diagnostics);
  /// The entry's ports, or else its image's, each as `80` or `53/udp`.
  Strings ports_of(const Part& part);
  /// The image's configuration. Empty if the entry states its ports and volumes itself.
  json::object image_config_of(const Part& part);
  std::string image_of(const Part& part);

  /// Once all is worked out: gives the result its questions, and the faults in the answers.
  std::vector<Cause> finish();

  ValueTokens value_tokens;
  NameMap<std::string> passwords;

 private:
  Filler filler_for(const Part& part);
  Result<std::optional<Filling>> look_up(const Part& part, const std::string& reference);
  Result<std::optional<Filling>> look_up_in(const Part& other, const std::string& key);
  bool holds(const Part& part, const OptionCondition& condition);
  std::optional<std::string> text_for(const Part& part, const std::string& text, const std::string& field);
  YamlNode::Ptr member(const Part& part, std::initializer_list<std::string_view> keys);
  std::optional<std::string> set_by_dependents(const Part& part, const EntryOption& option, const std::string& field);
  std::optional<std::string> answer_to(const EntryOption& option, const std::string& field,
                                       const std::optional<std::string>& usual);
  /// What is set once is kept with the passwords, and so lasts as long as the data does.
  void hold_to_first(const EntryOption& option, const std::string& field, const std::optional<std::string>& value);
  std::optional<std::string> work_out(const Part& part, const EntryOption& option, const std::string& field);
  void vet(const EntryOption& option, const std::string& field, const std::optional<std::string>& value);
  /// `flag_advice` goes into the error, but not into the question, whose reader is filling in a prompt or a form.
  void fault(const std::string& field, std::string_view message, std::string_view flag_advice = {});
  /// Marks `field` as being resolved. Returns false, and records an error, if that closes a cycle.
  bool enter(const std::string& field);

  const std::deque<Part>& parts_;
  const InstallRequest& install_request_;
  const RenderLookups& lookups_;
  Rendering& result_;
  /// A pseudo-part that holds the options of the whole Stack.
  Part stack_;
  NameMap<std::optional<Filling>> known_;
  NameMap<YamlNode::Ptr> members_;
  NameMap<Question> questions_;
  Strings under_way_;
  std::vector<Cause> faults_;
  std::size_t bytes_filled_ = 0;
};

/// Adds the Workload, Service and Volumes of an entry that has an image. `whole` is the entry, filled.
void write_short_form(Conversion& conversion, const Given& whole, const Part& part, const std::deque<Part>& all,
                      Values& values);

}  // namespace drover::catalog
