#include "agent/runtime/native/context.hpp"

#include <cstdio>

#include "base/encoding.hpp"
#include "base/random.hpp"
#include "io/files.hpp"

namespace drover {

std::string new_native_id() { return to_hex(secure_bytes(32)); }

std::string NativeContext::new_scratch_path() const { return qualified(folders.scratch(), to_hex(secure_bytes(8))); }

Result<> NativeContext::discard(const std::string& folder) {
  const std::string aside = new_scratch_path();
  if (std::rename(folder.c_str(), aside.c_str()) != 0)
    return errno == ENOENT ? Result<>() : system_failure("cannot remove " + folder);
  threads.start([aside] { remove_folder(aside); });
  return {};
}

Result<std::shared_ptr<const std::string>> make_scratch_folder(NativeContext& context) {
  const std::string path = context.new_scratch_path();
  TRY(make_private_folder(path));
  return std::shared_ptr<const std::string>(new std::string(path), [&context](const std::string* owned) {
    const std::unique_ptr<const std::string> folder(owned);
    context.threads.start([left = *folder] { remove_folder(left); });
  });
}

}  // namespace drover
