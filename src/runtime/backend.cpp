// The defaults of a back end.
#include "runtime/backend.hpp"

#include <cstdlib>

#include "ir/fail.hpp"
#include "os/os.hpp"

namespace cubelet::runtime {
namespace {

class HostMemory final : public Allocation {
 public:
  explicit HostMemory(std::uint64_t bytes) {
    if (bytes <= os::memory_bytes()) {
      data_ = static_cast<std::byte*>(std::aligned_alloc(kAlignment, (bytes + kAlignment - 1) & -kAlignment));
    }
    if (data_ == nullptr) {
      fail(ErrorKind::OutOfMemory, "the host cannot allocate {} bytes: it has {} in all", bytes, os::memory_bytes());
    }
  }
  ~HostMemory() override { std::free(data_); }

  [[nodiscard]] std::byte* host_address() const override { return data_; }

 private:
  std::byte* data_ = nullptr;
};

}  // namespace

std::unique_ptr<Allocation> Backend::allocate_host(std::uint64_t bytes) { return std::make_unique<HostMemory>(bytes); }

std::unique_ptr<Program> Backend::load(const ir::Kernel& /*traced*/, std::string_view /*code*/) {
  fail(ErrorKind::Internal, "the back end {} stores no code, and was asked to load some", properties().backend);
}

}  // namespace cubelet::runtime
