#include "cluster/cluster.hpp"
#include "model/definition.hpp"

namespace drover {

// How a Cluster's state is made from a store's records, and back.

Result<> Cluster::take_identity(const Record& record) {
  const Result<json::object> plain = codec_.unseal(record).and_then(parse_json_object);
  if (!plain) return fail(Code::failed, "cannot open the store: {}", plain.error().message);
  const Peek given(*plain);
  TRY_LET(authority, read_certificate(given["certificate"].text()));
  identity_ = {given["id"].text(),
               {given["certificate"].text(), given["key"].text()},
               authority.fingerprint,
               {given["formerCertificate"].text(), given["formerKey"].text()},
               given["lineage"].text()};
  for (const auto& [lineage, restored] : given["ancestors"].members())
    identity_.ancestors[std::string(lineage)] = parse_time(Peek(restored).text()).value_or(Time());
  return {};
}

Record Cluster::identity_record(const Identity& identity, const RecordCodec& codec) {
  json::object plain{
      {"id", identity.id}, {"certificate", identity.authority.certificate}, {"key", identity.authority.key}};
  if (identity.is_rotating()) {
    plain["formerCertificate"] = identity.former.certificate;
    plain["formerKey"] = identity.former.key;
  }
  if (!identity.own_lineage.empty()) plain["lineage"] = identity.own_lineage;
  for (const auto& [lineage, restored] : identity.ancestors)
    slot_at(plain, "ancestors." + lineage) = format_time(restored);
  return {std::string(identity_key), codec.seal(identity_key, to_json(plain))};
}

Result<> Cluster::install(Snapshot snapshot) {
  if (snapshot.is_whole) {
    identity_ = {};
    state_.clear();
    of_unknown_kinds_.clear();
    kinds_.undefine_all();
  }
  const auto identity = std::ranges::find(snapshot.records, identity_key, &Record::key);
  if (identity != snapshot.records.end()) {
    const auto ring = std::ranges::find(snapshot.records, key_ring_key, &Record::key);
    if (ring != snapshot.records.end() && open_key_ring_ && !codec_.unseal(*identity)) {
      TRY_LET(key, open_key_ring_(ring->value));
      codec_ = RecordCodec(std::move(key));
    }
    TRY(take_identity(*identity));
    snapshot.records.erase(identity);
  }
  if (identity_.id.empty() && !snapshot.records.empty())
    return fail(Code::failed, "the store is damaged: it has lost the cluster's id");
  TRY(take_in(std::move(snapshot.records)));
  take_out(snapshot.erased);
  revision_ = snapshot.revision;
  history_.restart_at(revision_);
  return {};
}

Result<> Cluster::take_in(std::vector<Record> records) {
  std::vector<ObjectPtr> replicas;
  const auto defines_a_kind = [](const Record& record) {
    return record.key.starts_with(Definition::info().group + "/");
  };
  if (std::ranges::any_of(records, defines_a_kind)) {
    // What waited for its kind goes before any newer record of it.
    std::vector<Record> waiting;
    for (auto& [key, value] : std::exchange(of_unknown_kinds_, {})) waiting.push_back({key, std::move(value)});
    records.insert(records.begin(), waiting.begin(), waiting.end());
    std::ranges::stable_partition(records, defines_a_kind);
  }
  for (Record& next : records) {
    Record record = std::move(next);
    const Result<ObjectPtr> object = codec_.object_of(record, kinds_);
    if (!object) return fail(Code::failed, "the store is damaged at {}: {}", quote(record.key), object.error().message);
    if (*object == nullptr) {
      of_unknown_kinds_[record.key] = std::move(record.value);
    } else if ((*object)->as<Replica>() != nullptr) {
      replicas.push_back(*object);
    } else {
      put(*object);
    }
  }
  for (ObjectPtr& replica : replicas) {
    if (state_.get<Revision>(replica->meta.ns, replica->as<Replica>()->spec.revision) == nullptr)
      return fail(Code::failed, "the store is damaged: the revision of {} is missing", replica->title());
    state_.put(std::move(replica));
  }
  return {};
}

void Cluster::take_out(const Strings& keys) {
  std::vector<ObjectPtr> others;
  for (const std::string& key : keys) {
    of_unknown_kinds_.erase(key);
    const auto [kind, ns, name] = RecordCodec::parse_key(key, kinds_);
    const ObjectPtr object = kind == nullptr ? nullptr : state_.find(*kind, ns, name);
    if (!object) continue;
    // Replicas go first, since their Revisions must outlast them.
    if (object->as<Replica>() != nullptr) {
      state_.erase(*object);
    } else {
      others.push_back(object);
    }
  }
  for (const ObjectPtr& object : others) erase(*object);
}

ObjectPtr Cluster::put(ObjectPtr object) {
  if (object->as<Definition>() != nullptr) kinds_.define(std::static_pointer_cast<const Definition>(object));
  return state_.put(std::move(object));
}

ObjectPtr Cluster::erase(const Object& object) {
  if (const auto* definition = object.as<Definition>()) kinds_.undefine(*definition);
  return state_.erase(object);
}

std::vector<Record> Cluster::other_records() const {
  std::vector<Record> all{identity_record(identity_, codec_)};
  for (const auto& [key, value] : of_unknown_kinds_) all.push_back({key, value});
  return all;
}

std::vector<Record> Cluster::records() const {
  std::vector<Record> all = other_records();
  for (const Kind* kind : kinds_.all()) {
    for (const ObjectPtr& object : state_.list(*kind)) all.push_back(codec_.record_of(*object));
  }
  return all;
}

}  // namespace drover
