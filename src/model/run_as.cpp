#include "model/run_as.hpp"

#include "model/names.hpp"

namespace drover {

std::string RunAs::ids() const { return fmt::format("{}:{}", uid, gid); }

bool RunAs::agrees_with(std::string_view given) const {
  return given.empty() || given == ids() || given == std::to_string(uid);
}

void RunAs::describe(Fields<RunAs>& fields) {
  fields.add("user", &RunAs::user, "The name of the User.").required().check(check_name);
  fields.add("uid", &RunAs::uid, "The user's uid when the template was written.").required().range(1, highest_id);
  fields.add("gid", &RunAs::gid, "The user's gid when the template was written.").required().range(1, highest_id);
}

}  // namespace drover
