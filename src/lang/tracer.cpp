// Starts and finishes a trace.
#include "lang/tracer.hpp"

#include <cubelet/lang/value.hpp>

#include <atomic>

#include "lang/cube_loop.hpp"

namespace cubelet::lang {
namespace {

thread_local Tracer* current_tracer = nullptr;

std::uint32_t next_trace_id() {
  static std::atomic<std::uint32_t> last{0};
  const std::uint32_t id = ++last;
  return id != 0 ? id : ++last;  // 0 marks an empty handle.
}

/// Whether a line is Cubelet's or the standard library's, as within `std::swap`. It would tell the user nothing.
bool is_in_library(Location where) {
  constexpr std::string_view kOwnFile = Location::here().file;
  const std::string_view file = where.file;
  return file.starts_with(kOwnFile.substr(0, kOwnFile.rfind("tracer.cpp"))) ||
         file.find("include/cubelet/") != std::string_view::npos || file.find("include/c++/") != std::string_view::npos;
}

}  // namespace

Tracer::Tracer(const Signature& signature) : signature(signature), id(next_trace_id()), outer_(current_tracer) {
  kernel.name = signature.name;
  kernel.units = static_cast<std::uint32_t>(signature.units[0] * signature.units[1] * signature.units[2]);
  kernel.index = signature.wide_index ? DType::U64 : DType::U32;
  kernel.unchecked = signature.unchecked;
  if (signature.fast_math) builder.set_precision(ir::Precision::Fast);

  for (const BufferParameter& buffer : signature.buffers) {
    const auto binding = static_cast<std::uint32_t>(memory_of_buffer.size());
    if (buffer.same_as == binding) {
      memory_of_buffer.push_back(static_cast<std::uint32_t>(kernel.memories.size()));
      kernel.memories.push_back({.element = stored_as(buffer.dtype), .writable = false, .binding = binding});
    } else {
      memory_of_buffer.push_back(memory_of_buffer[buffer.same_as]);
    }
    ir::Memory& memory = kernel.memories[memory_of_buffer.back()];
    memory.writable |= buffer.writable;
    memory.alignment = std::max(memory.alignment, buffer.alignment);
  }
  current_tracer = this;
}

Tracer::~Tracer() { current_tracer = outer_; }

Tracer& Tracer::at(Location where) {
  if (current_tracer == nullptr) {
    constexpr std::string_view kProblem =
        "the kernel language is used outside a kernel. A Value exists only while a kernel's body runs, on that thread.";
    if (where.line == 0 || is_in_library(where)) fail(ErrorKind::InvalidKernel, "{}", kProblem);
    fail_at(where, ErrorKind::InvalidKernel, "{}", kProblem);
  }
  Tracer& tracer = *current_tracer;
  if (tracer.pinned_.line != 0) {
    tracer.builder.set_location(tracer.pinned_);
  } else if (where.line != 0 && (where.file == tracer.builder.location().file || !is_in_library(where))) {
    tracer.builder.set_location(where);
  }
  if (tracer.kernel.size() > ir::kMaxInstructions) {
    fail_at(tracer.builder.location(), ErrorKind::LimitExceeded,
            "kernel '{}' has more than {} operations. A plain loop unrolls: use range() or while_() for a long one.",
            tracer.kernel.name, ir::kMaxInstructions);
  }
  return tracer;
}

ScopeId Tracer::branch(ir::Id condition, detail::Callback<> body) {
  const ScopeId scope = scopes.open(builder.statement(ir::Op::If, {condition}));
  body();
  scopes.close(scope);
  return scope;
}

void Tracer::otherwise(ScopeId branch, detail::Cell taken, detail::Callback<> body) {
  if (const ScopeId scope = scopes.open_else(branch); scope != 0) {
    body();
    scopes.close(scope);
  } else {
    this->branch(builder.unary(ir::Op::Not, cells.read_scalar({taken, {}, {}}, {DType::Bool})), body);
  }
}

PinnedLocation::PinnedLocation(Location where) : tracer_(Tracer::at(where)), outer_(tracer_.pinned_) {
  tracer_.pinned_ = tracer_.builder.location();
}

Trace trace(const Signature& signature, detail::Callback<> body) {
  Tracer tracer(signature);
  std::optional<CubeCounts> counts;
  if (signature.indirect_axes != 0) counts = read_cube_counts(tracer);
  body();

  Trace result{.log_sites = std::move(tracer.log_sites)};
  std::vector<ir::Id> mapping(tracer.kernel.size(), ir::kNoId);
  ir::Kernel ordered;
  ordered.body.reserve(tracer.kernel.size());
  ir::Builder builder(ordered);
  tracer.scopes.copy_to(builder, mapping);
  result.kernel = std::move(tracer.kernel);
  result.kernel.body = std::move(ordered.body);
  if (counts) {
    const auto [x, y, z] = counts->along;
    loop_over_cubes(result.kernel, {{mapping[x], mapping[y], mapping[z]}, mapping[counts->total]});
  }
  return result;
}

}  // namespace cubelet::lang
