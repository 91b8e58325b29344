#include "model/event.hpp"

#include "model/lease.hpp"

namespace drover {

void ObjectReference::describe(Fields<ObjectReference>& fields) {
  fields.add("apiVersion", &ObjectReference::api_version, "Its group and version.");
  fields.add("kind", &ObjectReference::kind, "Its kind.");
  fields.add("namespace", &ObjectReference::ns, "Its namespace.");
  fields.add("name", &ObjectReference::name, "Its name.");
  fields.add("uid", &ObjectReference::uid, "Its uid.");
  fields.add("resourceVersion", &ObjectReference::resource_version, "Its version at the time.");
  fields.add("fieldPath", &ObjectReference::field_path, "The part of it that is meant.");
}

void EventSource::describe(Fields<EventSource>& fields) {
  fields.add("component", &EventSource::component, "The controller.");
  fields.add("host", &EventSource::host, "Where that runs.");
}

void EventSeries::describe(Fields<EventSeries>& fields) {
  fields.add("count", &EventSeries::count, "How often it has happened.");
  fields.add("lastObservedTime", &EventSeries::last_observed, "When it last did.").check(check_micro_time);
}

void EventReport::describe(Fields<EventReport>& fields) {
  fields.add("source", &EventReport::source, "Who has reported it.");
  fields.add("reportingComponent", &EventReport::component, "The same, as newer clients say it.");
  fields.add("reportingInstance", &EventReport::instance, "Which copy of that controller.");
  fields.add("action", &EventReport::action, "What the controller did, or failed to do.");
  fields.add("eventTime", &EventReport::time, "When it was first seen.").check(check_micro_time);
  fields.add("series", &EventReport::series, "Its repeats, as newer clients count them.");
  fields.add("related", &EventReport::related, "A second object that it is about.");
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
  fields.add("reported", &Event::is_reported, "Set by the server on an Event that a client has written.");
  fields.embed(&Event::report);
}

}  // namespace drover
