// A reference to a callable, which keeps control flow out of templates and so keeps compile times short.
#pragma once

#include <type_traits>

namespace cubelet::detail {

/// Valid only while the callable lives, so it is for parameters.
template <class Result = void, class... Parameters>
class Callback {
 public:
  template <class Function>
    requires std::is_invocable_v<Function&, Parameters...> && (!std::is_same_v<std::remove_cvref_t<Function>, Callback>)
  Callback(Function&& function)  // NOLINT(bugprone-forwarding-reference-overload): the constraint excludes copies.
      : callable_(const_cast<void*>(reinterpret_cast<const void*>(&function))),
        call_([](void* callable, Parameters... parameters) {
          return static_cast<Result>((*reinterpret_cast<std::remove_reference_t<Function>*>(callable))(parameters...));
        }) {}

  Result operator()(Parameters... parameters) const { return call_(callable_, parameters...); }

 private:
  void* callable_;
  Result (*call_)(void*, Parameters...);
};

}  // namespace cubelet::detail
