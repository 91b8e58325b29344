#pragma once

#include "model/object.hpp"

namespace drover {

struct Namespace : Resource<Namespace> {
  static const Kind& info();
  static void describe(Fields<Namespace>& fields);
};

struct Secret : Resource<Secret> {
  std::string type = "Opaque";
  NameMap<Bytes> data;
  /// Empty in a stored Secret: admission moves it into `data`.
  NameMap<std::string> string_data;

  static const Kind& info();
  static void describe(Fields<Secret>& fields);
};

struct ConfigMap : Resource<ConfigMap> {
  NameMap<std::string> data;
  NameMap<Bytes> binary_data;

  static const Kind& info();
  static void describe(Fields<ConfigMap>& fields);
};

/// What a Revision reads of one Secret or ConfigMap, as that was when the Revision was made.
struct Pin : Resource<Pin> {
  NameMap<Bytes> data;

  /// `source` is the title of the Secret or the ConfigMap.
  static std::string name_for(std::string_view revision, std::string_view source);
  static const Kind& info();
  static void describe(Fields<Pin>& fields);
};

/// The keys and values of a Secret or a ConfigMap.
NameMap<Bytes> values_of(const Object& object);

}  // namespace drover
