// Stands in for libcuda, or with -DHIP for libamdhip64. Its device memory is the host's, copies
// are made at once, and kernels are looked up but not run. It aborts at a call that breaks the
// interface's rules, and counts on standard error what was done and what was never released.
//
// MOCK_FAULT chooses a failure: stub, no-device, old-driver, bad-image, kernel, or new-status.

#define _GNU_SOURCE
#include <assert.h>
#include <elf.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The interfaces' own numbers.
enum { OK, OUT_OF_MEMORY = 2, NO_DEVICE = 100, NO_BINARY = 209, OLD_PTX = 222, NOT_FOUND = 500, BAD_ADDRESS = 700 };
enum { NON_BLOCKING = 1, RELAXED = 2 };

enum Kind { MEMORY = 0x4d01, PINNED, MODULE, STREAM, EVENT, GRAPH, INSTANCE };
enum { HEADER = 256 };
#ifndef CAPACITY
#define CAPACITY (4 << 20)
#endif

// Every handle and address has one of these in front of it.
typedef struct { enum Kind kind; size_t bytes; int capturing, captured; unsigned shared_limit; } Header;

static atomic_long objects, used, launches, graphs, replays;
static _Thread_local int is_current;

// Set while cuBLASLt has sums in its workspace, between two of its kernels.
atomic_int is_between_kernels;

#define ANSWER(place, value) (*(place) = (value), OK)

static int fault(const char *name) { return getenv("MOCK_FAULT") && !strcmp(getenv("MOCK_FAULT"), name); }
static const char *describe(int error) { return error == NO_DEVICE ? "no device is detected" : "a mock failure"; }

__attribute__((destructor)) static void report(void) {
  fprintf(stderr, "launches %ld\ngraphs %ld\nreplays %ld\nleaks %ld\n", launches, graphs, replays, objects);
}

static Header *header(const void *handle, enum Kind kind) {
  Header *found = (Header *)((char *)handle - HEADER);
  assert(is_current && found->kind == kind);
  return found;
}

static int create(void **handle, enum Kind kind, size_t bytes) {
  assert(is_current);
  if (kind == MEMORY && used + bytes > CAPACITY) return OUT_OF_MEMORY;
  if (kind == MEMORY) used += bytes;
  Header *made = aligned_alloc(HEADER, 2 * HEADER + bytes / HEADER * HEADER);
  *made = (Header){kind, bytes};
  objects++;
  return ANSWER(handle, memset((char *)made + HEADER, 0, bytes));
}

static int release(void *handle, enum Kind kind) {
  Header *found = header(handle, kind);
  if (kind == MEMORY) used -= found->bytes;
  found->kind = 0;
  free(found);
  objects--;
  return OK;
}

static int load(void **module, const void *image, size_t bytes) {
  create(module, MODULE, bytes);
  memcpy(*module, image, bytes);
  return OK;
}

// A function's handle is that of its module.
static int find(void **function, void *module, const char *format, const char *name) {
  char spelling[1024];
  size_t length = snprintf(spelling, sizeof spelling, format, name);
  return memmem(module, header(module, MODULE)->bytes, spelling, length) ? ANSWER(function, module) : NOT_FOUND;
}

// The calls that differ only in their names.

#ifdef HIP
#define NAME(cuda, hip) hip
#else
#define NAME(cuda, hip) cuda
#endif

int NAME(cuInit, hipInit)(unsigned flags) { return fault("no-device") ? NO_DEVICE : fault("new-status") ? 36 : OK; }
int NAME(cuDeviceGetCount, hipGetDeviceCount)(int *count) { return ANSWER(count, 1); }
int NAME(cuMemAlloc_v2, hipMalloc)(void **address, size_t bytes) { return create(address, MEMORY, bytes); }
int NAME(cuMemHostAlloc, hipHostMalloc)(void **address, size_t bytes, unsigned flags) { return create(address, PINNED, bytes); }
int NAME(cuEventCreate, hipEventCreateWithFlags)(void **event, unsigned flags) { return create(event, EVENT, 0); }
int NAME(cuEventElapsedTime, hipEventElapsedTime)(float *time, void *start, void *end) { return ANSWER(time, 0.25); }
int NAME(cuMemFree_v2, hipFree)(void *address) { return release(address, MEMORY); }
int NAME(cuMemFreeHost, hipHostFree)(void *address) { return release(address, PINNED); }
int NAME(cuModuleUnload, hipModuleUnload)(void *module) { return release(module, MODULE); }
int NAME(cuStreamDestroy_v2, hipStreamDestroy)(void *stream) { return release(stream, STREAM); }
int NAME(cuEventDestroy_v2, hipEventDestroy)(void *event) { return release(event, EVENT); }
int NAME(cuGraphDestroy, hipGraphDestroy)(void *graph) { return release(graph, GRAPH); }
int NAME(cuGraphExecDestroy, hipGraphExecDestroy)(void *instance) { return release(instance, INSTANCE); }

int NAME(cuStreamCreate, hipStreamCreateWithFlags)(void **stream, unsigned flags) {
  assert(flags == NON_BLOCKING);
  return create(stream, STREAM, 0);
}

// The programs of the tests copy whole buffers.
#define COPY(name, source, target)                                                   \
  int name(void *to, void *from, size_t bytes, void *stream) {                       \
    assert(bytes <= header(from, source)->bytes && bytes <= header(to, target)->bytes); \
    if (!header(stream, STREAM)->capturing) memcpy(to, from, bytes);                 \
    return OK;                                                                       \
  }

COPY(NAME(cuMemcpyHtoDAsync_v2, hipMemcpyHtoDAsync), PINNED, MEMORY)
COPY(NAME(cuMemcpyDtoHAsync_v2, hipMemcpyDtoHAsync), MEMORY, PINNED)
COPY(NAME(cuMemcpyDtoDAsync_v2, hipMemcpyDtoDAsync), MEMORY, MEMORY)

// The handler of a custom call, which uses the interface as a user's would.
void copy_on_stream(void *stream, void **buffers, const char *opaque, size_t length) {
  NAME(cuMemcpyDtoDAsync_v2, hipMemcpyDtoDAsync)(buffers[1], buffers[0], atoi(strndupa(opaque, length)), stream);
}

int NAME(cuLaunchKernel, hipModuleLaunchKernel)(void *function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                                                unsigned by, unsigned bz, unsigned shared, void *stream,
                                                void **parameters, void **extra) {
  assert(header(function, MODULE) && gx && gy && gz && bx * by * bz - 1 < 1024 && parameters[0] && !extra);
  assert(shared <= header(function, MODULE)->shared_limit || shared <= 48 << 10);
  if (shared) fprintf(stderr, "shared %u\n", shared);
  if (header(stream, STREAM)->capturing) header(stream, STREAM)->captured++;
  else launches++;
  return OK;
}

int NAME(cuEventRecord, hipEventRecord)(void *event, void *stream) {
  assert(header(event, EVENT) && !header(stream, STREAM)->capturing);
  return OK;
}

int NAME(cuEventSynchronize, hipEventSynchronize)(void *event) {
  return header(event, EVENT) && fault("kernel") && launches ? BAD_ADDRESS : OK;
}

#ifndef WITHOUT_GRAPHS
int NAME(cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags)(void **instance, void *graph, long flags) {
  assert(header(graph, GRAPH)->captured > 0);
  graphs++;
  return create(instance, INSTANCE, 0);
}
#endif

int NAME(cuGraphLaunch, hipGraphLaunch)(void *instance, void *stream) {
  assert(header(instance, INSTANCE) && header(stream, STREAM) && !is_between_kernels);
  replays++;
  return OK;
}

#ifdef HIP

// There is no capture here, since that makes the blocking calls of all other threads fail.

int hipGraphCreate(void **graph, unsigned flags) { return create(graph, GRAPH, 0); }

// A node's handle is its number, and each must follow the one before.
static int add_node(long *node, void *graph, const long *after, size_t count) {
  long last = header(graph, GRAPH)->captured++;
  assert(count == (last > 0) && (!count || *after == last));
  return ANSWER(node, last + 1);
}

typedef struct { unsigned block[3]; void **extra, *function; unsigned grid[3]; void **parameters; unsigned shared; } KernelNode;

int hipGraphAddKernelNode(long *node, void *graph, const long *after, size_t count, const KernelNode *kernel) {
  assert(header(kernel->function, MODULE) && kernel->grid[0] && kernel->block[0] && kernel->parameters[0] && !kernel->extra);
  return add_node(node, graph, after, count);
}

int hipGraphAddMemcpyNode1D(long *node, void *graph, const long *after, size_t count, void *to, void *from, size_t bytes, int kind) {
  assert(header(from, kind == 1 ? PINNED : MEMORY) && header(to, kind == 2 ? PINNED : MEMORY));
  return add_node(node, graph, after, count);
}

int hipGetLastError(void) { return OK; }
const char *hipGetErrorString(int error) { return describe(error); }
int hipSetDevice(int device) { return ANSWER(&is_current, device == 0); }
int hipModuleGetFunction(void **function, void *module, const char *name) { return find(function, module, "%s.kd", name); }

// The size of `hipDeviceProp_t`, and the offsets of `name` and `gcnArchName`.
int hipGetDeviceProperties(char *properties, int device) {
  strcpy(memset(properties, '?', 792), "Mock GPU");
  strcpy(properties + 396, "gfx942:sramecc+:xnack-");
  return OK;
}

int hipModuleLoadData(void **module, const Elf64_Ehdr *image) {
  assert(!memcmp(image->e_ident, ELFMAG, SELFMAG) && image->e_machine == EM_AMDGPU);
  // Before ROCm 6.3 the newest code object is version 5, which ELF counts as 3.
  if (image->e_ident[EI_ABIVERSION] > 3) return NO_BINARY;
  return fault("bad-image") ? NO_BINARY : load(module, image, image->e_shoff + image->e_shnum * image->e_shentsize);
}

#else

enum { CAPABILITY_MAJOR = 75, ERROR_LOG = 5, ERROR_LOG_BYTES = 6, STUB = 34, DYNAMIC_SHARED = 8 };

#ifndef IS_STUB
#define IS_STUB fault("stub")
#endif

int cuDriverGetVersion(int *version) { return IS_STUB ? STUB : ANSWER(version, fault("old-driver") ? 10020 : 12000); }
int cuGetErrorString(int error, const char **text) { return ANSWER(text, describe(error)); }
int cuDeviceGet(int *device, int ordinal) { return ANSWER(device, ordinal); }
int cuCtxSetCurrent(void *context) { return ANSWER(&is_current, context == &objects); }
int cuModuleGetFunction(void **function, void *module, const char *name) { return find(function, module, ".entry %s(", name); }

int cuFuncSetAttribute(void *function, int which, int bytes) {
  assert(which == DYNAMIC_SHARED);
  return bytes <= 99 << 10 ? ANSWER(&header(function, MODULE)->shared_limit, bytes) : 1;
}

int cuStreamBeginCapture_v2(void *stream, int mode) {
  assert(mode == RELAXED);
  return ANSWER(&header(stream, STREAM)->capturing, 1);
}

int cuStreamEndCapture(void *stream, void **graph) {
  header(stream, STREAM)->capturing = 0;
  create(graph, GRAPH, 0);
  return ANSWER(&header(*graph, GRAPH)->captured, header(stream, STREAM)->captured);
}

// A compute capability of 8.7, which has no target of its own.
int cuDeviceGetAttribute(int *value, int which, int device) { return ANSWER(value, which == CAPABILITY_MAJOR ? 8 : 7); }

int cuDeviceGetName(char *name, int length, int device) {
  snprintf(name, length, "Mock GPU");
  return OK;
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
  objects++;
  return ANSWER(context, &objects);
}

int cuDevicePrimaryCtxRelease_v2(int device) {
  objects--;
  return OK;
}

int cuModuleLoadDataEx(void **module, const char *ptx, unsigned count, int *options, void **values) {
  assert((strstr(ptx, ".target sm_86") || strstr(ptx, ".target sm_80")) && count == 2 && options[0] == ERROR_LOG && options[1] == ERROR_LOG_BYTES);
  if (!fault("bad-image")) return load(module, ptx, strlen(ptx));
  snprintf(values[0], (size_t)values[1], "Unsupported .version");
  return OLD_PTX;
}

#endif
