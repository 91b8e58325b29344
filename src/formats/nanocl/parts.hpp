#pragma once

#include "formats/binds/binds.hpp"
#include "formats/conversion.hpp"

namespace drover::nanocl {

/// Nanocl's default namespace, which stands for the usual one here.
inline constexpr std::string_view global_namespace = "global";

/// One Statefile, filled in.
struct Statefile {
  Given whole;
  std::string folder;
  /// The namespace by its Nanocl name.
  std::string ns;
  std::size_t source = 0;
  /// The file's binds, which are mounted once all its cargoes and jobs are read.
  std::shared_ptr<ProjectBinds> binds = std::make_shared<ProjectBinds>(ProjectBinds{last_part_of(folder), folder});
};

/// Drover's namespace for a Nanocl one. Empty means the default namespace.
inline std::string namespace_for(std::string_view theirs) {
  return theirs == global_namespace ? "" : tidy_name(theirs, 63);
}
inline std::string object_name(const std::string& theirs) { return check_name(theirs) ? tidy_name(theirs) : theirs; }

/// Each cargo's Service, by Nanocl's namespace and name.
using Cargoes = std::map<std::pair<std::string, std::string>, Document*>;

void read_secret(Conversion& conversion, const Statefile& file, const Given& secret);
void read_cargo(Conversion& conversion, const Statefile& file, const Given& cargo, Cargoes& cargoes);
void read_job(Conversion& conversion, const Statefile& file, const Given& job);
void read_resource(Conversion& conversion, const Statefile& file, const Given& resource, Cargoes& cargoes);

/// A document in the file's namespace, with the object's `Metadata` as its annotations.
Document& emit(Conversion& conversion, const Statefile& file, const Kind& kind, const std::string& name,
               const Given& object);

}  // namespace drover::nanocl
