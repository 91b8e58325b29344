#include "model/token.hpp"

#include "base/encoding.hpp"

namespace drover {
namespace {

constexpr std::string_view token_prefix = "drv1";

bool is_hex_of_16_bytes(std::string_view text) {
  return text.size() == 32 && text.find_first_not_of("0123456789abcdef") == text.npos;
}

}  // namespace

void TokenSpec::describe(Fields<TokenSpec>& fields) {
  fields.add("role", &TokenSpec::role, "What its holder may do.").required();
  fields.add("namespace", &TokenSpec::ns, "The one namespace of a project, or of a viewer that is to see no other.")
      .check(check_short_name);
  fields.add("ttl", &TokenSpec::lifetime, "How long it is good for. Without this, until it is revoked.");
  fields.add("user", &TokenSpec::user, "The User whose token it is. A project token then has that user's rights.")
      .check(check_name);
  fields.rule([](const TokenSpec& spec, ValidationErrors& faults) {
    if (spec.role == Role::project && spec.ns.empty() && spec.user.empty())
      faults.add("namespace", "a project token needs one");
    if (!spec.user.empty() && !spec.ns.empty())
      faults.add("namespace", "a user's token opens all of the user's namespaces");
    if (!spec.user.empty() && is_for_joining(spec.role))
      faults.add("user", fmt::format("a {} token is nobody's", name_of(spec.role)));
    if ((spec.role == Role::admin || is_for_joining(spec.role)) && !spec.ns.empty())
      faults.add("namespace", fmt::format("the role {} is not held to one", name_of(spec.role)));
  });
}

void TokenStatus::describe(Fields<TokenStatus>& fields) {
  fields.add("expires", &TokenStatus::expires, "When it stops working.");
  fields.add("hash", &TokenStatus::hash, "Of its secret, which is not kept.");
  fields.add("token", &TokenStatus::token, "The token itself. It is in the reply that makes it, and nowhere else.");
}

const Kind& Token::info() {
  static const Kind kind{"drover.dev",
                         "v1",
                         "Token",
                         "tokens",
                         {},
                         false,
                         "A credential for joining or logging in. Deleting it revokes it.",
                         make};
  return kind;
}

void Token::describe(Fields<Token>& fields) {
  fields.add("spec", &Token::spec, "It cannot be changed.").required();
  fields.add("status", &Token::status, "Written by Drover.").always();
  fields.rule([](const Token& token, ValidationErrors& faults) {
    if (const FieldError objection = check_short_name(token.meta.name)) faults.add("metadata.name", *objection);
  });
}

Result<TokenText> TokenText::parse(std::string_view text) {
  const std::vector<std::string_view> parts = split(trim(text), '.');
  if (parts.size() != 4 || parts[0] != token_prefix || !is_hex_of_16_bytes(parts[1]) || check_short_name(parts[2]) ||
      !is_hex_of_16_bytes(parts[3]))
    return fail(Code::bad_request,
                "that is not a whole token; one starts with {}. and comes from `drover token create`", token_prefix);
  return TokenText{std::string(parts[1]), std::string(parts[2]), std::string(parts[3])};
}

std::string TokenText::text() const { return fmt::format("{}.{}.{}.{}", token_prefix, pin, name, secret); }
std::string TokenText::hash() const { return short_hash(secret, 64); }

}  // namespace drover
