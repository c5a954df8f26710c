// The GIL is taken back only between an evaluation's steps and in a wait, where the library holds no lock.
#include "interpreter.hpp"

#include <chrono>
#include <mutex>
#include <thread>

#include "tensor/run/embedding.hpp"

namespace cubelet::python {
namespace {

using Clock = std::chrono::steady_clock;

unsigned long main_thread = 0;  // Only that one runs the handlers of signals.
thread_local bool is_in_handler = false;

void check_signals() {
  constexpr std::chrono::milliseconds kInterval(50);  // Another thread may keep the GIL for 5.
  static Clock::time_point next;
  if (PyThread_get_thread_ident() != main_thread || Clock::now() < next) return;
  const nb::gil_scoped_acquire locked;
  is_in_handler = true;
  const int status = PyErr_CheckSignals();
  is_in_handler = false;
  next = Clock::now() + kInterval;
  if (status != 0) throw nb::python_error();
}

PyObject* exception_for(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::InvalidArgument:
    case ErrorKind::LimitExceeded: return PyExc_ValueError;
    case ErrorKind::Unsupported: return PyExc_NotImplementedError;
    case ErrorKind::OutOfMemory: return PyExc_MemoryError;
    default: return PyExc_RuntimeError;
  }
}

/// Objects that were dropped by a thread without the GIL.
class Dropped {
 public:
  static void add(PyObject* object) {
    const std::lock_guard lock(all().mutex_);
    all().objects_.push_back(object);
    if (!all().is_scheduled_) all().is_scheduled_ = Py_AddPendingCall(release, nullptr) == 0;
  }

 private:
  static Dropped& all() {
    static auto* const dropped = new Dropped;  // Threads may outlive the statics.
    return *dropped;
  }

  static int release(void* /*unused*/) {
    std::unique_lock lock(all().mutex_);
    const std::vector<PyObject*> objects = std::exchange(all().objects_, {});
    all().is_scheduled_ = false;
    lock.unlock();
    for (PyObject* object : objects) Py_DECREF(object);
    return 0;
  }

  std::mutex mutex_;
  std::vector<PyObject*> objects_;
  bool is_scheduled_ = false;
};

}  // namespace

Unlocked::Unlocked() {
  // It could wait for the very evaluation that it has interrupted.
  if (is_in_handler) throw std::runtime_error("a signal's handler cannot use tensors while they are being computed");
  thread_ = PyEval_SaveThread();
}

// Before 3.14, an interpreter that is ending unwinds a daemon thread that asks for the GIL, which would abort the
// process from within a destructor. So the thread waits here for the end, as it does from 3.14 on.
Unlocked::~Unlocked() {
  try {
    PyEval_RestoreThread(thread_);
  } catch (...) {
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

void join_interpreter() {
  main_thread = nb::cast<unsigned long>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  lazy::check_between_steps(check_signals);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      PyErr_Format(exception_for(error.kind()), "%s", error.what());
    }
  });
}

void await(const Tensor& x) {
  constexpr std::chrono::milliseconds kEager(2);
  constexpr std::chrono::microseconds kPause(50);
  evaluate(x);
  if (x.device().properties().kind == DeviceKind::Cpu) return;
  const Event event = x.device().stream().record();
  const Clock::time_point start = Clock::now();
  while (!event.is_done()) {
    if (Clock::now() - start < kEager) continue;
    std::this_thread::sleep_for(kPause);
    check_signals();
  }
}

std::shared_ptr<const void> keep_for_library(nb::object object) {
  return {object.release().ptr(), [](PyObject* kept) {
            if (!nb::is_alive()) return;
            if (PyGILState_Check() == 0) return Dropped::add(kept);
            Py_DECREF(kept);
          }};
}

}  // namespace cubelet::python
