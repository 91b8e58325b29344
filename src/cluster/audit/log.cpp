#include "cluster/audit/log.hpp"

#include "cluster/sign_in/sessions.hpp"
#include "cluster/transaction.hpp"
#include "state/indexes/audit_pages.hpp"

namespace drover {
namespace {

/// Each entry rewrites its page, so pages are small.
constexpr std::size_t audit_page_size = 3000;
/// Bounds the work of one request after the capacity has been lowered.
constexpr std::size_t most_pages_dropped_at_once = 500;
constexpr Duration refusal_report_interval = 10s;

void put_audit_page(Transaction& transaction, AuditPage page) {
  if (page.meta.uid.empty()) {
    transaction.create(std::move(page));
  } else {
    transaction.replace(std::make_shared<AuditPage>(std::move(page)));
  }
}

void write_audit_entries(Transaction& transaction, const std::string& account, const std::vector<AuditEntry>& entries) {
  const AuditPage* newest = transaction.state().index<AuditIndex>().newest_of(account);
  std::optional<AuditPage> page;
  if (newest != nullptr && newest->lines.size() < audit_page_size) page.emplace(*newest);
  for (const AuditEntry& entry : entries) {
    if (!page) {
      page.emplace();
      page->meta.name = std::to_string(entry.sequence);
      page->account = account;
    }
    page->lines += entry.line();
    page->last_sequence = entry.sequence;
    page->last_time = std::max(page->last_time, entry.time);
    if (page->lines.size() < audit_page_size && &entry != &entries.back()) continue;
    page->lines.shrink_to_fit();
    put_audit_page(transaction, std::move(*page));
    page.reset();
  }
}

void trim_audit_log(Transaction& transaction, std::int64_t capacity) {
  const auto& index = transaction.state().index<AuditIndex>();
  for (std::size_t dropped = 0; dropped < most_pages_dropped_at_once && index.bytes() > capacity; ++dropped)
    transaction.erase(*index.first_to_drop());
}

}  // namespace

AuditActor AuditActor::of(const State& state, const Caller& caller) {
  if (!caller.user.empty()) return {caller.user, caller.token};
  if (const Token* token = token_of(state, caller))
    return {"token/" + token_behind(state, *token).meta.name, caller.token};
  if (caller.role == Role::admin) return {"(socket)"};
  return caller.token.empty() ? AuditActor() : AuditActor{"node/" + caller.token};
}

AuditLog::AuditLog(Cluster& cluster, std::int64_t capacity)
    : cluster_(cluster), capacity_(capacity), tasks_(cluster.loop()) {
  tasks_.spawn(report_refusals());
}

void AuditLog::record(const AuditActor& actor, const std::vector<AuditAction>& actions, int status) {
  if (capacity_ == 0 || actions.empty()) return;
  if (status >= 400) {
    Refusals& refusals = refusals_[actor.user];
    has_refusals_.notify();
    if (!refusals.limit.admits(cluster_.loop().uptime())) {
      ++refusals.unreported;
      refusals.last_status = status;
      return;
    }
  }
  append(actor, actions, status);
}

void AuditLog::record_sign_in(const Result<Token>& session, std::string_view claimed_name) {
  if (!session) {
    const int status = session.error().code == Code::forbidden ? 403 : 401;
    record({}, {{"sign-in", "", std::string(claimed_name)}}, status);
    return;
  }
  const Caller holder{.token = session->meta.name, .token_uid = session->meta.uid, .user = session->spec.user};
  record(AuditActor::of(cluster_.state(), holder), {{"sign-in", "", session->title()}}, 200);
}

void AuditLog::append(const AuditActor& actor, const std::vector<AuditAction>& actions, int status) {
  Transaction transaction(cluster_);
  std::int64_t sequence = transaction.state().index<AuditIndex>().last_sequence();
  std::vector<AuditEntry> entries;
  entries.reserve(actions.size());
  for (const AuditAction& action : actions)
    entries.push_back({++sequence, transaction.now(), actor.user, actor.token, action, status});
  write_audit_entries(transaction, fmt::format("{} {}", status < 400 ? "done" : "refused", actor.user), entries);
  trim_audit_log(transaction, capacity_);
  // This fails only while the store does, and then the request's reply says so.
  (void)transaction.commit();
}

Task<> AuditLog::report_refusals() {
  while (true) {
    while (refusals_.empty()) co_await has_refusals_.wait();
    co_await sleep(refusal_report_interval);
    for (auto& [user, refusals] : refusals_) {
      if (refusals.unreported == 0) continue;
      const std::string amount = counted(std::exchange(refusals.unreported, 0), "more request");
      append({user}, {{"flood", "", amount}}, refusals.last_status);
    }
    const Duration now = cluster_.loop().uptime();
    std::erase_if(refusals_, [now](const auto& one) { return one.second.limit.is_rested(now); });
  }
}

}  // namespace drover
