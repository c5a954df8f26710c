// A kernel: a name, and a C++ callable that records what the device does.
#pragma once

#include <cubelet/lang/element.hpp>

#include <memory>
#include <string>
#include <type_traits>
#include <utility>

namespace cubelet {

class Device;

/// Settings for every specialisation of a kernel.
struct KernelOptions {
  /// Traces the whole body as within `fast_math`.
  bool fast_math = false;
  /// Says that it is meant to have many specialisations, as a library's kernel is, so that no warning is printed.
  bool generic = false;
};

namespace detail {

class KernelState;

std::shared_ptr<KernelState> make_kernel(std::string name, KernelOptions options);
const std::string& name_of(const KernelState& kernel);

template <class Call>
struct SignatureOfCall {
  static_assert(kNever<Call>, "a kernel's body cannot be a mutable lambda: it may be traced any number of times");
};
template <class Result, class... Parameters, bool NoExcept>
struct SignatureOfCall<Result (*)(Parameters...) noexcept(NoExcept)> {
  static_assert(std::is_void_v<Result>, "a kernel returns nothing: write its results to an Out<T>");
  using Type = void(std::remove_cvref_t<Parameters>...);
};
template <class Class, class Result, class... Parameters, bool NoExcept>
struct SignatureOfCall<Result (Class::*)(Parameters...) const noexcept(NoExcept)>
    : SignatureOfCall<Result (*)(Parameters...)> {};

template <class Body>
struct SignatureOf {
  static_assert(kNever<Body>,
                "a generic lambda has no one signature: spell it, as in Kernel<void(In<float>, Out<float>)>");
};
template <class Body>
  requires std::is_pointer_v<Body>
struct SignatureOf<Body> : SignatureOfCall<Body> {};
template <class Body>
  requires requires { &Body::operator(); }
struct SignatureOf<Body> : SignatureOfCall<decltype(&Body::operator())> {};

}  // namespace detail

template <class Signature>
class Kernel;

/// A cheap handle to a kernel. Its body runs once for each specialisation and device, at the first launch of it, and
/// the compiled code goes when the last copy does.
template <class... Parameters>
class Kernel<void(Parameters...)> {
 public:
  /// `name` is for errors and profilers. `body` runs only at a launch that needs new code.
  template <class Body>
  Kernel(std::string name, Body body, KernelOptions options = {})
      : state_(detail::make_kernel(std::move(name), options)),
        body_(std::make_shared<const Body>(std::move(body))),
        call_([](const void* erased, std::remove_cvref_t<Parameters>... parameters) {
          static_assert(std::is_invocable_v<const Body&, std::remove_cvref_t<Parameters>&...>,
                        "the body does not take the parameters in the Kernel's signature, or is mutable");
          (*static_cast<const Body*>(erased))(parameters...);
        }) {}

  // There is no move, so that no handle is ever empty.
  Kernel(const Kernel&) = default;
  Kernel& operator=(const Kernel&) = default;

  /// The name that errors, dumps and profilers show.
  [[nodiscard]] const std::string& name() const { return detail::name_of(*state_); }

 private:
  friend Device;

  std::shared_ptr<detail::KernelState> state_;
  std::shared_ptr<const void> body_;
  void (*call_)(const void*, std::remove_cvref_t<Parameters>...);
};

template <class Body>
Kernel(std::string, Body, KernelOptions = {}) -> Kernel<typename detail::SignatureOf<Body>::Type>;

}  // namespace cubelet
