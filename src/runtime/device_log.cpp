// Reads the log buffer that lang/log.hpp lays out.
#include "runtime/device_log.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "ir/fail.hpp"

namespace cubelet::runtime {
namespace {

constexpr std::array<std::byte, sizeof(std::uint32_t)> kZeroWord{};

}  // namespace

void DeviceLog::record(Backend& backend, const std::shared_ptr<const LogSites>& sites,
                       detail::Callback<void, Range, std::uint32_t> launch) {
  const std::lock_guard lock(mutex_);
  if (!memory_) {
    auto memory = backend.allocate(words(lang::kLogWords).bytes);
    backend.fill({memory.get(), 0, words(lang::kLogWords).bytes}, kZeroWord);
    memory_ = std::move(memory);
  }
  const auto [entry, is_new] = first_site_.try_emplace(sites.get(), static_cast<std::uint32_t>(sites_.size() + 1));
  if (is_new) {
    for (const lang::LogSite& site : sites->sites) sites_.push_back({sites, &site});
  }
  in_use_.store(true, std::memory_order_release);
  launch(words(lang::kLogWords), entry->second);
}

void DeviceLog::read(Backend& backend) {
  const std::lock_guard lock(mutex_);
  std::vector<std::uint32_t> log(lang::kLogRecords);
  backend.download(words(log.size()), log.data());
  if (log[lang::kLogUsed] != 0) {
    log.resize(std::min<std::size_t>(log.size() + log[lang::kLogUsed], lang::kLogWords));
    backend.download(words(log.size()), log.data());
  }
  if (log[lang::kLogUsed] != 0 || log[lang::kLogFailedSite] != 0) backend.fill(words(log.size()), kZeroWord);
  const std::vector<Site> sites = std::exchange(sites_, {});
  first_site_.clear();
  in_use_.store(false, std::memory_order_release);

  // A 0 is where a record did not fit. Anything else that makes no sense is from a wild store in an unchecked launch.
  const auto find = [&](std::uint32_t number) {
    return number >= 1 && number <= sites.size() ? &sites[number - 1] : nullptr;
  };
  std::string text;
  for (auto rest = std::span(log).subspan(lang::kLogRecords); !rest.empty();) {
    const Site* found = find(rest[0]);
    if (found == nullptr || found->site->words() >= rest.size()) break;
    text += found->site->render(rest.subspan(1));
    rest = rest.subspan(1 + found->site->words());
  }
  if (!text.empty()) {
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
  }
  if (log[lang::kLogDropped] != 0) {
    fmt::print(stderr,
               "cubelet: {} prints were dropped, since the device's log was full. Sync more often, or print less.\n",
               log[lang::kLogDropped]);
  }
  if (const Site* failed = find(log[lang::kLogFailedSite])) {
    const std::uint64_t cube = log[lang::kLogFailedCube] | std::uint64_t{log[lang::kLogFailedCube + 1]} << 32U;
    const std::string& message = failed->site->text;
    fail_at(failed->site->where, ErrorKind::KernelFault, "assertion failed in kernel '{}', in unit {} of cube {}{}{}",
            failed->owner->kernel, log[lang::kLogFailedUnit], cube, message.empty() ? "" : ": ", message);
  }
}

}  // namespace cubelet::runtime
