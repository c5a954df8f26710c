// Functor: a function of elements that is traced into one of the library's kernels.
#pragma once

#include <cubelet/kernels/detail/signature.hpp>

#include <concepts>
#include <memory>

namespace cubelet::kernels {

/// A cheap handle to a function from values to values, written in the kernel language.
///
/// Its parameters are `auto`, which gets a `Value<Any>`; or types such as `F32`, to which the values are cast; or one
/// `const Values&`. It returns a value, or a tuple, array or vector of them.
///
/// It is compiled in, so it follows the rule for comptime arguments: it is a function, a lambda with no captures, or an
/// object with `==` and `hash()`. Equal functors share their code. What changes between calls comes as an `Operand`.
///
/// It should have no effects, and must end for any values: it may be computed twice for an element, and also on zeros
/// for elements past an edge, whose results are dropped.
class Functor {
 public:
  /// Returns its values as they are.
  Functor() = default;
  template <class Body>
    requires(!std::is_same_v<Body, Functor> &&
             (std::is_function_v<std::remove_pointer_t<Body>> || std::is_class_v<Body>))
  Functor(Body body) : body_(std::make_shared<const Holder<Body>>(std::move(body))) {}

  /// Traces it. Throws if it does not take so many values.
  Values operator()(const Values& values) const { return body_ ? body_->call(values) : values; }

  /// Whether it was given a function.
  explicit operator bool() const { return body_ != nullptr; }
  /// Equal functors have one body, and so share their kernels.
  bool operator==(const Functor& other) const;
  [[nodiscard]] std::size_t hash() const { return body_ ? body_->hash() : 0; }

 private:
  struct Erased {
    virtual ~Erased() = default;
    [[nodiscard]] virtual Values call(const Values& values) const = 0;
    /// The same address for all bodies of one C++ type.
    [[nodiscard]] virtual const void* type() const = 0;
    /// `other` has the same type.
    [[nodiscard]] virtual bool equals(const Erased& other) const = 0;
    [[nodiscard]] virtual std::size_t hash() const = 0;
  };

  template <class Body>
  struct Holder final : Erased {
    static constexpr bool kHasHash = requires(const Body& body) { body.hash(); };
    static_assert(std::is_empty_v<Body> || std::is_pointer_v<Body> || (kHasHash && std::equality_comparable<Body>),
                  "a functor is compiled in, so it cannot capture: pass numbers and arrays as operands, or give a "
                  "struct operator== and hash()");
    static inline char tag = 0;  // Not const, so that no linker merges those of two types.

    explicit Holder(Body given) : body(std::move(given)) {}
    [[nodiscard]] Values call(const Values& values) const override { return detail::call_with(body, values); }
    [[nodiscard]] const void* type() const override { return &tag; }
    [[nodiscard]] bool equals([[maybe_unused]] const Erased& other) const override {
      if constexpr (std::is_pointer_v<Body> || kHasHash) return body == static_cast<const Holder&>(other).body;
      return true;
    }
    [[nodiscard]] std::size_t hash() const override {
      if constexpr (kHasHash) return std::hash<const void*>()(&tag) ^ static_cast<std::size_t>(body.hash());
      return std::hash<const void*>()(&tag);
    }

    Body body;
  };

  std::shared_ptr<const Erased> body_;
};

}  // namespace cubelet::kernels
