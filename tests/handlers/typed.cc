// Handlers for XLA's typed FFI, written against jaxlib's headers as they would be for XLA.

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <thread>

#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;
using Vector = ffi::BufferR1<ffi::F32>;

// The result is `scale * a + offsets + length of name + inner.bias`.
static ffi::Error Affine(Vector a, Vector, ffi::Result<Vector> out, float scale,
                         ffi::Span<const int64_t> offsets, std::string_view name,
                         ffi::Dictionary inner) {
  for (size_t i = 0; i < a.element_count(); i++) {
    float sum = offsets[i] + name.size() + inner.get<int32_t>("bias").value();
    out->typed_data()[i] = scale * a.typed_data()[i] + sum;
  }
  return ffi::Error::Success();
}

XLA_FFI_DEFINE_HANDLER_SYMBOL(affine, Affine,
                              ffi::Ffi::Bind().Arg<Vector>().Arg<Vector>().Ret<Vector>()
                                  .Attr<float>("scale").Attr<ffi::Span<const int64_t>>("offsets")
                                  .Attr<std::string_view>("name").Attr<ffi::Dictionary>("inner"));

static ffi::Error Refuse(ffi::RemainingArgs, ffi::RemainingRets) {
  return ffi::Error(ffi::ErrorCode::kOutOfRange, "not today");
}

XLA_FFI_DEFINE_HANDLER_SYMBOL(refuse, Refuse, ffi::Ffi::Bind().RemainingArgs().RemainingRets());

// Subtracts each element in a task of its own, and fails if a difference is zero.
static ffi::Future SubtractLater(ffi::ThreadPool pool, Vector a, Vector b, ffi::Result<Vector> out) {
  ffi::CountDownPromise promise(a.element_count());
  ffi::Future future(promise);
  for (size_t i = 0; i < a.element_count(); i++) {
    pool.Schedule([=]() mutable {
      float difference = out->typed_data()[i] = a.typed_data()[i] - b.typed_data()[i];
      promise.CountDown(difference ? ffi::Error::Success() : ffi::Error::InvalidArgument("equal"));
    });
  }
  return future;
}

XLA_FFI_DEFINE_HANDLER_SYMBOL(subtract_later, SubtractLater,
                              ffi::Ffi::Bind().Ctx<ffi::ThreadPool>().Arg<Vector>().Arg<Vector>().Ret<Vector>());

struct Counter {
  static ffi::TypeId id;
  static std::atomic<int> alive;
  int count;
  explicit Counter(int start) : count(start) { alive++; }
  ~Counter() { alive--; }
};

ffi::TypeId Counter::id = {};
std::atomic<int> Counter::alive = 0;
static constexpr auto kCounterInfo = ffi::MakeTypeInfo<Counter>();
XLA_FFI_REGISTER_TYPE(XLA_FFI_GetApi(), "counter", &Counter::id, &kCounterInfo);

static ffi::ErrorOr<std::unique_ptr<Counter>> StartCounting(int32_t start) {
  return std::make_unique<Counter>(start);
}

// The result is the count of this call's runs, and the number of counters in the process.
static ffi::Error Count(Counter *counter, ffi::ScratchAllocator scratch, ffi::RemainingArgs,
                        ffi::Result<Vector> out, int32_t) {
  auto memory = scratch.Allocate(1000, 4096);
  if (!memory || reinterpret_cast<uintptr_t>(*memory) % 4096) return ffi::Error::Internal("no scratch");
  out->typed_data()[0] = ++counter->count;
  out->typed_data()[1] = Counter::alive;
  return ffi::Error::Success();
}

XLA_FFI_DEFINE_HANDLER(kStartCounting, StartCounting, ffi::Ffi::BindInstantiate().Attr<int32_t>("start"));
XLA_FFI_DEFINE_HANDLER(kCount, Count,
                       ffi::Ffi::Bind().Ctx<ffi::State<Counter>>().Ctx<ffi::ScratchAllocator>()
                           .RemainingArgs().Ret<Vector>().Attr<int32_t>("start"));
XLA_FFI_REGISTER_HANDLER(XLA_FFI_GetApi(), "count_runs", "Host", {kStartCounting, nullptr, nullptr, kCount});

// For a GPU. It touches no data, and reports its stream and addresses as an error.
static ffi::Error Report(void *stream, Vector a, Vector, ffi::Result<Vector>) {
  auto number = [](void *address) { return std::to_string(reinterpret_cast<uintptr_t>(address)); };
  return ffi::Error::Internal("stream " + number(stream) + ", data " + number(a.untyped_data()));
}

XLA_FFI_DEFINE_HANDLER_SYMBOL(report, Report,
                              ffi::Ffi::Bind().Ctx<ffi::PlatformStream<void *>>()
                                  .Arg<Vector>().Arg<Vector>().Ret<Vector>());

#if XLA_FFI_API_MINOR >= 6
// The result is the process's place in its grid, and the number of options of the execution.
static ffi::Error Locate(ffi::LogicalDeviceInfo at, ffi::Dictionary options, ffi::RemainingArgs,
                         ffi::Result<Vector> out) {
  out->typed_data()[0] =
      1000 * at.replica_count + 100 * at.partition_count + 10 * at.replica_id + at.partition_id;
  out->typed_data()[1] = options.size();
  return ffi::Error::Success();
}

XLA_FFI_DEFINE_HANDLER_SYMBOL(locate, Locate,
                              ffi::Ffi::Bind().Ctx<ffi::LogicalDeviceInfo>().Ctx<ffi::CustomOptions>()
                                  .RemainingArgs().Ret<Vector>());
#endif

// Checks the table itself against the header.
static ffi::Error CheckTable(ffi::RemainingArgs, ffi::Result<Vector> out) {
  const XLA_FFI_Api *api = XLA_FFI_GetApi();
  bool is_right = api->struct_size >= XLA_FFI_Api_STRUCT_SIZE &&
                  api->api_version.minor_version >= XLA_FFI_API_MINOR;
  XLA_FFI_Error_Create_Args made = {XLA_FFI_Error_Create_Args_STRUCT_SIZE, nullptr, "lost",
                                    XLA_FFI_Error_Code_DATA_LOSS};
  XLA_FFI_Error *error = api->XLA_FFI_Error_Create(&made);
#if XLA_FFI_API_MINOR >= 6
  XLA_FFI_Error_GetDetails_Args read = {XLA_FFI_Error_GetDetails_Args_STRUCT_SIZE, nullptr, error};
  api->XLA_FFI_Error_GetDetails(&read);
  XLA_FFI_Extension stale;
  XLA_FFI_InvokeContext_FindExtension_Args find = {sizeof(find), nullptr, nullptr, 1, &stale};
  is_right &= read.errc == made.errc && !api->XLA_FFI_InvokeContext_FindExtension(&find) && !find.extension;
#else
  // What follows the older, shorter struct must stay as it is.
  struct : XLA_FFI_Error_GetMessage_Args { int after; } read = {
      {XLA_FFI_Error_GetMessage_Args_STRUCT_SIZE, nullptr, error}, -1};
  api->XLA_FFI_Error_GetMessage(&read);
  is_right &= read.after == -1;
#endif
  out->typed_data()[0] = is_right && std::string_view(read.message) == "lost";
  out->typed_data()[1] = XLA_FFI_API_MINOR;
  ffi::internal::DestroyError(api, error);
  return ffi::Error::Success();
}

XLA_FFI_DEFINE_HANDLER_SYMBOL(check_table, CheckTable, ffi::Ffi::Bind().RemainingArgs().Ret<Vector>());
