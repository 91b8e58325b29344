#include "agent/runtime/gpu_monitor.hpp"

#include <algorithm>

#include "agent/runtime/gpus.hpp"
#include "base/log.hpp"
#include "io/child.hpp"
#include "io/files.hpp"

namespace drover {
namespace {

/// The node is not Ready until the first answer, or for this long. Without persistence mode, a host with many GPUs
/// takes far longer.
constexpr Duration first_answer_patience = 20s;
constexpr Duration sample_patience = 10s;
constexpr Duration refresh_patience = 3s;
constexpr Duration nvidia_smi_patience = 5min;
constexpr Duration sample_period = 1s;

}  // namespace

Task<GpuFacts> GpuMonitor::find(GpuDelivery delivery, Strings cdi_devices) {
  Loop& loop = co_await CurrentLoop();
  facts_.delivery = delivery;
  facts_.cdi_devices = std::move(cdi_devices);
  if (!tasks_) {
    tasks_ = std::make_unique<Scope>(loop);
    tasks_->spawn(watch());
  }
  if (!has_answered_) co_await changed_.wait_for(first_answer_patience);
  if (!has_answered_) note_failure("the driver has not answered yet");
  if (delivery == GpuDelivery::none && !facts_.found.empty())
    log::warning(
        "the engine cannot give containers this host's GPUs; install the NVIDIA Container Toolkit and restart it");
  co_return facts_;
}

Task<> GpuMonitor::refresh() {
  const Loop& loop = co_await CurrentLoop();
  const std::int64_t wanted = samples_wanted_ = samples_begun_ + 1;
  const Duration deadline = loop.uptime() + refresh_patience;
  wanted_.notify();
  while (facts_.has_nvml && facts_.failure.empty() && samples_taken_ < wanted && loop.uptime() < deadline)
    co_await sampled_.wait_for(deadline - loop.uptime());
}

Duration GpuMonitor::idle_time_of(std::string_view uuid, std::int64_t load) const {
  const auto* times = lookup(last_above_, uuid);
  if (times == nullptr) return {};
  return sampled_at_ - times->at(std::clamp<std::int64_t>(load, 0, std::ssize(*times) - 1));
}

void GpuMonitor::note_failure(std::string failure) {
  if (!failure.empty() && failure != facts_.failure) log::warning("cannot watch the GPUs: {}", failure);
  const bool is_news = !std::exchange(has_answered_, true) || failure != facts_.failure;
  facts_.failure = std::move(failure);
  activity_.clear();
  last_above_.clear();
  if (is_news) changed_.notify();
}

void GpuMonitor::note_activity(NameMap<GpuActivity> activity) {
  activity_ = std::move(activity);
  std::erase_if(last_above_, [&](const auto& entry) { return !activity_.contains(entry.first); });
  for (const auto& [uuid, now] : activity_) {
    const auto [entry, is_new] = last_above_.try_emplace(uuid);
    const std::int64_t full = std::ssize(entry->second);
    std::fill_n(entry->second.begin(), is_new ? full : std::min(now.load.value_or(full), full), sampled_at_);
  }
}

Task<> GpuMonitor::take(GpuSample sample) {
  const Loop& loop = co_await CurrentLoop();
  for (const Xid& error : sample.errors) {
    if (!error.is_critical()) continue;
    log::warning("the GPU {} has failed: {}", error.uuid, error.in_words());
    faults_[error.uuid] = {error.in_words(), loop.now()};
  }
  for (Gpu& gpu : sample.gpus) {
    if (const auto* fault = lookup(faults_, gpu.uuid)) std::tie(gpu.fault, gpu.fault_time) = *fault;
  }
  sampled_at_ = loop.uptime();
  note_activity(std::move(sample.activity));
  if (facts_.has_nvml && facts_.failure.empty() && sample.gpus == facts_.found) co_return;
  if (facts_.control_devices.empty() && !sample.gpus.empty()) facts_.control_devices = co_await find_control_devices();
  facts_.found = std::move(sample.gpus);
  facts_.failure.clear();
  facts_.has_nvml = has_answered_ = true;
  changed_.notify();
}

Task<> GpuMonitor::complain_after(Duration patience) {
  co_await sleep(patience);
  note_failure(fmt::format("the driver has not answered for {}", format_duration(patience)));
  // A process that hangs in the driver cannot be killed, so starting another would only add to them.
  co_await forever();
}

Task<Error> GpuMonitor::follow_nvml() {
  NvmlReader reader;
  while (true) {
    const std::int64_t number = ++samples_begun_;
    Result<GpuSample> sample =
        co_await unless(complain_after(facts_.has_nvml ? sample_patience : first_answer_patience), {}, reader.read());
    if (!sample) co_return sample.error();
    co_await take(std::move(*sample));
    samples_taken_ = number;
    sampled_.notify();
    if (samples_wanted_ <= number) co_await wanted_.wait_for(sample_period);
  }
}

Task<> GpuMonitor::fall_back_on_nvidia_smi() {
  if (!facts_.found.empty() || !has_program("nvidia-smi")) co_return;
  const Result<std::vector<Gpu>> found = co_await with_timeout(nvidia_smi_patience, ask_nvidia_smi());
  if (!found && std::exchange(last_complaint_, found.error().message) != last_complaint_)
    log::warning("cannot list the GPUs, and will ask nvidia-smi again: {}", last_complaint_);
  if (!found || found->empty()) co_return;
  facts_.control_devices = co_await find_control_devices();
  facts_.found = *found;
  has_answered_ = true;
  changed_.notify();
}

Task<> GpuMonitor::watch() {
  for (std::int64_t failures = 0;; ++failures) {
    const std::int64_t taken_before = samples_taken_;
    const Error error = co_await follow_nvml();
    if (samples_taken_ > taken_before) failures = 0;
    const bool lacks_nvml = error.code == Code::not_found && !facts_.has_nvml;
    if (lacks_nvml) co_await fall_back_on_nvidia_smi();
    // Most hosts have no GPU, and that is no failure.
    const bool has_no_driver = lacks_nvml && !exists("/dev/nvidiactl");
    note_failure(has_no_driver ? "" : "NVML: " + error.message);
    co_await sleep(back_off(1s, failures, 1min));
  }
}

}  // namespace drover
