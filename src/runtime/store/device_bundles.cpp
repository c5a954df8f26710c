// A device's own ways to write and read a bundle.
#include "ir/fail.hpp"
#include "runtime/device_state.hpp"
#include "runtime/store/store.hpp"

namespace cubelet {

void Device::export_bundle(std::string_view path) const {
  state_->require_usable();
  if (state_->config.debug_info) {
    fail(ErrorKind::InvalidArgument,
         "the bundle '{}' would have no code, since debug_info is on and such code is not kept. Turn it off.", path);
  }
  state_->store->export_bundle(std::string(path));
}

void Device::load_bundle(std::string_view path) const {
  state_->require_usable();
  state_->store->load_bundle(std::string(path));
}

}  // namespace cubelet
