// A compiler cache cannot see the files that the assembler embeds, and would go on giving an older console.
// ccache:disable

#include "api/rest/console/files.hpp"

#define DROVER_EMBED(name, file)                                                                                \
  asm(".pushsection .rodata\n" #name ": .incbin \"" DROVER_CONSOLE_FOLDER "/" file "\"\n.byte 0\n.popsection"); \
  extern "C" const char name

DROVER_EMBED(drover_console_page, "index.html");
DROVER_EMBED(drover_console_script, "main.js");
DROVER_EMBED(drover_console_style, "main.css");
DROVER_EMBED(drover_console_icon, "icon.svg");
DROVER_EMBED(drover_console_terminal_page, "terminal.html");
DROVER_EMBED(drover_console_terminal_script, "terminal.js");
DROVER_EMBED(drover_console_terminal_style, "terminal.css");

namespace drover {

std::optional<HttpResponse> serve_console_file(const HttpRequest& request) {
  static const NameMap<std::pair<const char*, const char*>> files{
      {"/console/", {"text/html; charset=utf-8", &drover_console_page}},
      {"/console/main.js", {"text/javascript; charset=utf-8", &drover_console_script}},
      {"/console/main.css", {"text/css; charset=utf-8", &drover_console_style}},
      {"/console/terminal.html", {"text/html; charset=utf-8", &drover_console_terminal_page}},
      {"/console/terminal.js", {"text/javascript; charset=utf-8", &drover_console_terminal_script}},
      {"/console/terminal.css", {"text/css; charset=utf-8", &drover_console_terminal_style}},
      {"/console/icon.svg", {"image/svg+xml", &drover_console_icon}}};
  if (request.method != "GET") return std::nullopt;
  if (request.path == "/console" || (request.path == "/" && request.headers.get("accept").starts_with("text/html")))
    return HttpResponse{302, {{"location", "/console/"}}};
  const auto* file = lookup(files, request.path);
  if (file == nullptr) return std::nullopt;
  // The terminal's emulator writes its own style sheets, which is why it has a page to itself.
  const char* styles = request.path == "/console/terminal.html" ? "'self' 'unsafe-inline'" : "'self'";
  return HttpResponse{
      200,
      {{"content-type", file->first},
       {"content-security-policy",
        fmt::format("default-src 'none'; script-src 'self'; style-src {}; img-src 'self' data:; connect-src 'self'; "
                    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
                    styles)},
       {"x-content-type-options", "nosniff"},
       {"referrer-policy", "same-origin"},
       {"cross-origin-opener-policy", "same-origin"},
       {"cache-control", "no-cache"}},
      file->second};
}

}  // namespace drover
