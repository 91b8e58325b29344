#include "model/event.hpp"

namespace drover {

void ObjectReference::describe(Fields<ObjectReference>& fields) {
  fields.add("apiVersion", &ObjectReference::api_version, "Its group and version.");
  fields.add("kind", &ObjectReference::kind, "Its kind.");
  fields.add("namespace", &ObjectReference::ns, "Its namespace.");
  fields.add("name", &ObjectReference::name, "Its name.");
  fields.add("uid", &ObjectReference::uid, "Its uid.");
}

const Kind& Event::info() {
  static const Kind kind{"",
                         "v1",
                         "Event",
                         "events",
                         {"ev"},
                         true,
                         "Something that happened to an object. The newest 10,000 are kept, for an hour.",
                         make};
  return kind;
}

void Event::describe(Fields<Event>& fields) {
  fields.add("involvedObject", &Event::subject, "What it happened to.").required();
  fields.add("type", &Event::severity, "Whether it needs attention.").always();
  fields.add("reason", &Event::reason, "One word, for programs.");
  fields.add("message", &Event::message, "For people.");
  fields.add("count", &Event::count, "How often it has happened.").always();
  fields.add("firstTimestamp", &Event::first, "When it first happened.");
  fields.add("lastTimestamp", &Event::last, "When it last happened.");
}

}  // namespace drover
