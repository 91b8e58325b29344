#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace drover {

/// The digest by which images name their parts: `sha256:` and 64 hex digits.
class Digester {
 public:
  Digester();

  void add(std::string_view bytes);
  /// Call it once, at the end.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string digest_of(std::string_view bytes);
/// Whether the text has that form, and so is fit for a path or a URL.
bool is_digest(std::string_view text);

}  // namespace drover
