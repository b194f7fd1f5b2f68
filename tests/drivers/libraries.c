// Stands in for cuBLASLt and cuDNN, beside the mock driver, whose device memory is the host's. It
// computes what their manuals define, names each call on standard error, and aborts at a call that
// breaks their rules. The function that MOCK_FAULT names fails.
//
// With -DNVIDIA_HEADERS every prototype, struct and number here is checked by NVIDIA's own.

#ifdef NVIDIA_HEADERS
#include <cublasLt.h>
#include <cudnn.h>
#else
#include "libraries.h"
#endif
#include <assert.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REFUSE(status) \
  if (getenv("MOCK_FAULT") && !strcmp(getenv("MOCK_FAULT"), __func__)) return status
#define BLAS REFUSE(CUBLAS_STATUS_NOT_SUPPORTED)
#define DNN REFUSE(CUDNN_STATUS_NOT_SUPPORTED)
#define EACH(index, count) for (long index = 0; index < (count); index++)

enum Kind { BLAS_HANDLE = 0x4c01, MATMUL, LAYOUT, PREFERENCE, DNN_HANDLE, TENSOR, FILTER, CONVOLUTION };
enum { ALGORITHM = 0x600d, DNN_WORKSPACE = 40 << 20 };

typedef struct {
  enum Kind kind;
  int type, mode;  // A `cudaDataType_t`; a compute type, a tensor's format or a math type.
  long sizes[6], attributes[9];
  void *stream;
} Object;

static long objects;

__attribute__((destructor)) static void report(void) { fprintf(stderr, "library objects %ld\n", objects); }

static Object *as(const void *handle, enum Kind kind) {
  assert(((Object *)handle)->kind == kind);
  return (Object *)handle;
}

static int create(void *handle, Object object) {
  *(*(Object **)handle = malloc(sizeof object)) = object;
  objects++;
  return 0;
}

static int destroy(void *handle, enum Kind kind) {
  as(handle, kind)->kind = 0;
  free(handle);
  objects--;
  return 0;
}

static int set(Object *object, int attribute, const void *value, size_t bytes, int is_wide) {
  assert(attribute < 9 && bytes == (is_wide ? 8 : 4));
  object->attributes[attribute] = is_wide ? *(int64_t *)value : *(int32_t *)value;
  return 0;
}

// The tests' numbers are whole and small, so a narrow float is an f32 with fewer bits.
typedef union { float number; uint32_t bits; } Single;

static double get(const void *array, int type, long at) {
  if (type == CUDA_R_64F) return ((double *)array)[at];
  if (type == CUDA_R_32F) return ((float *)array)[at];
  uint32_t bits = ((uint16_t *)array)[at];
  if (type == CUDA_R_16BF) return (Single){.bits = bits << 16}.number;
  assert(type == CUDA_R_16F);
  return (Single){.bits = bits >> 15 << 31 | (bits & 0x7fff) << 13}.number * 0x1p112;
}

static void put(void *array, int type, long at, double number) {
  uint32_t brain = (Single){number}.bits, half = (Single){number * 0x1p-112}.bits;
  if (type == CUDA_R_64F) ((double *)array)[at] = number;
  else if (type == CUDA_R_32F) ((float *)array)[at] = number;
  else ((uint16_t *)array)[at] = type == CUDA_R_16BF ? brain >> 16 : half >> 31 << 15 | (half >> 13 & 0x7fff);
}

static void assert_unscaled(const void *alpha, const void *beta, int type) {
  assert(get(alpha, type, 0) == 1 && get(beta, type, 0) == 0);
}

// cuBLASLt

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) { BLAS; return create(handle, (Object){BLAS_HANDLE}); }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return destroy(handle, BLAS_HANDLE); }
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t it) { return destroy(it, MATMUL); }
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t it) { return destroy(it, LAYOUT); }
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t it) { return destroy(it, PREFERENCE); }

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *it) {
  return create(it, (Object){PREFERENCE});
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *it, cublasComputeType_t compute, cudaDataType_t scale) {
  assert(scale == (compute == CUBLAS_COMPUTE_64F ? CUDA_R_64F : CUDA_R_32F));
  return create(it, (Object){MATMUL, scale, compute});
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *it, cudaDataType_t type, uint64_t rows,
                                          uint64_t columns, int64_t pitch) {
  BLAS;
  assert(pitch >= rows);
  return create(it, (Object){LAYOUT, type, 0, {rows, columns, pitch}});
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t it, cublasLtMatmulDescAttributes_t which,
                                              const void *value, size_t bytes) {
  return set(as(it, MATMUL), which, value, bytes, 0);
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t it, cublasLtMatrixLayoutAttribute_t which,
                                                const void *value, size_t bytes) {
  return set(as(it, LAYOUT), which, value, bytes, which == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t it,
                                                    cublasLtMatmulPreferenceAttributes_t which, const void *value,
                                                    size_t bytes) {
  return set(as(it, PREFERENCE), which, value, bytes, which == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t matmul,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[], int *found) {
  BLAS;
  long *preferred = as(preference, PREFERENCE)->attributes;
  assert(as(handle, BLAS_HANDLE) && as(matmul, MATMUL) && wanted == 1);
  assert(preferred[CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK] == CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  assert(preferred[CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES] == 16);
  assert(preferred[CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES] == 16);
  size_t workspace = preferred[CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES];
  *results = (cublasLtMatmulHeuristicResult_t){{{ALGORITHM, [7] = workspace}}, workspace, .wavesCount = 1};
  *found = 1;
  return 0;
}

// The place of an element in a batch of column-major matrices, which may be read transposed.
static long in_matrix(Object *layout, int transposed, long batch, long row, long column) {
  return batch * layout->attributes[CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET] +
         (transposed ? row * layout->sizes[2] + column : column * layout->sizes[2] + row);
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t matmul, const void *alpha, const void *a,
                              cublasLtMatrixLayout_t a_layout, const void *b, cublasLtMatrixLayout_t b_layout,
                              const void *beta, const void *c, cublasLtMatrixLayout_t c_layout, void *d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t *algorithm, void *workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
  BLAS;
  Object *op = as(matmul, MATMUL), *left = as(a_layout, LAYOUT), *right = as(b_layout, LAYOUT);
  Object *out = as(d_layout, LAYOUT);
  int turn_left = op->attributes[CUBLASLT_MATMUL_DESC_TRANSA] == CUBLAS_OP_T;
  int turn_right = op->attributes[CUBLASLT_MATMUL_DESC_TRANSB] == CUBLAS_OP_T;
  long m = out->sizes[0], n = out->sizes[1], depth = left->sizes[!turn_left];
  assert(left->sizes[turn_left] == m && right->sizes[turn_right] == depth && right->sizes[!turn_right] == n);
  assert(as(handle, BLAS_HANDLE) && stream && c == d && c_layout == d_layout && left->type == right->type);
  assert(algorithm->data[0] == ALGORITHM && workspace && algorithm->data[7] <= workspace_bytes);
  assert_unscaled(alpha, beta, op->type);

  // A split sum waits in the workspace, which a graph that another thread launches now could overwrite.
  atomic_int *is_between_kernels = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "is_between_kernels");
  ++*is_between_kernels;
  usleep(20000);
  --*is_between_kernels;

  EACH(batch, out->attributes[CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT]) EACH(i, m) EACH(j, n) {
    double sum = 0;
    EACH(k, depth)
      sum += get(a, left->type, in_matrix(left, turn_left, batch, i, k)) *
             get(b, right->type, in_matrix(right, turn_right, batch, k, j));
    put(d, out->type, in_matrix(out, 0, batch, i, j), sum);
  }
  int rounds = op->mode == CUBLAS_COMPUTE_32F_FAST_TF32;
  assert(rounds || op->mode == (out->type == CUDA_R_64F ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F));
  fprintf(stderr, "cuBLASLt multiplies %s\n", rounds ? "in TF32" : "exactly");
  return 0;
}

// cuDNN

static int cuda_type(cudnnDataType_t type) {
  switch (type) {
    case CUDNN_DATA_FLOAT: return CUDA_R_32F;
    case CUDNN_DATA_DOUBLE: return CUDA_R_64F;
    case CUDNN_DATA_HALF: return CUDA_R_16F;
    case CUDNN_DATA_BFLOAT16: return CUDA_R_16BF;
    default: abort();
  }
}

size_t cudnnGetCudartVersion(void) { return 12090; }
cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) { DNN; return create(handle, (Object){DNN_HANDLE}); }
cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t *it) { return create(it, (Object){TENSOR}); }
cudnnStatus_t cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t *it) { return create(it, (Object){FILTER}); }
cudnnStatus_t cudnnCreateConvolutionDescriptor(cudnnConvolutionDescriptor_t *it) { return create(it, (Object){CONVOLUTION}); }
cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) { return destroy(handle, DNN_HANDLE); }
cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t it) { return destroy(it, TENSOR); }
cudnnStatus_t cudnnDestroyFilterDescriptor(cudnnFilterDescriptor_t it) { return destroy(it, FILTER); }
cudnnStatus_t cudnnDestroyConvolutionDescriptor(cudnnConvolutionDescriptor_t it) { return destroy(it, CONVOLUTION); }

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  as(handle, DNN_HANDLE)->stream = stream;
  return 0;
}

cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t it, cudnnTensorFormat_t format, cudnnDataType_t type,
                                         int n, int c, int h, int w) {
  *as(it, TENSOR) = (Object){TENSOR, cuda_type(type), format, {n, c, h, w}};
  return 0;
}

cudnnStatus_t cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t it, cudnnDataType_t type, cudnnTensorFormat_t format,
                                         int k, int c, int h, int w) {
  *as(it, FILTER) = (Object){FILTER, cuda_type(type), format, {k, c, h, w}};
  return 0;
}

cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t it, int pad_h, int pad_w, int stride_h,
                                              int stride_w, int dilation_h, int dilation_w,
                                              cudnnConvolutionMode_t mode, cudnnDataType_t sum) {
  assert(mode == CUDNN_CROSS_CORRELATION);
  *as(it, CONVOLUTION) =
      (Object){CONVOLUTION, cuda_type(sum), 0, {pad_h, pad_w, stride_h, stride_w, dilation_h, dilation_w}};
  return 0;
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t it, cudnnMathType_t math) {
  assert(math == CUDNN_TENSOR_OP_MATH || math == CUDNN_FMA_MATH);
  as(it, CONVOLUTION)->mode = math;
  return 0;
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t x,
                                                      cudnnFilterDescriptor_t w, cudnnConvolutionDescriptor_t window,
                                                      cudnnTensorDescriptor_t y, cudnnConvolutionFwdAlgo_t algorithm,
                                                      size_t *bytes) {
  DNN;
  assert(as(handle, DNN_HANDLE) && as(x, TENSOR) && as(w, FILTER) && as(window, CONVOLUTION) && as(y, TENSOR));
  *bytes = DNN_WORKSPACE;
  return 0;
}

static long in_images(Object *tensor, long n, long c, long h, long w) {
  long *sizes = tensor->sizes;
  if (tensor->mode == CUDNN_TENSOR_NHWC) return ((n * sizes[2] + h) * sizes[3] + w) * sizes[1] + c;
  assert(tensor->mode == CUDNN_TENSOR_NCHW);
  return ((n * sizes[1] + c) * sizes[2] + h) * sizes[3] + w;
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void *alpha, cudnnTensorDescriptor_t x_layout,
                                      const void *x, cudnnFilterDescriptor_t w_layout, const void *w,
                                      cudnnConvolutionDescriptor_t window, cudnnConvolutionFwdAlgo_t algorithm,
                                      void *workspace, size_t workspace_bytes, const void *beta,
                                      cudnnTensorDescriptor_t y_layout, void *y) {
  DNN;
  Object *in = as(x_layout, TENSOR), *taps = as(w_layout, FILTER), *out = as(y_layout, TENSOR);
  Object *op = as(window, CONVOLUTION);
  long *pad = op->sizes, *stride = pad + 2, *dilation = pad + 4;
  assert(in->sizes[0] == out->sizes[0] && in->sizes[1] == taps->sizes[1] && taps->sizes[0] == out->sizes[1]);
  EACH(axis, 2) {
    long room = in->sizes[2 + axis] + 2 * pad[axis] - (taps->sizes[2 + axis] - 1) * dilation[axis] - 1;
    assert(out->sizes[2 + axis] == room / stride[axis] + 1);
  }
  assert(as(handle, DNN_HANDLE)->stream && workspace && workspace_bytes >= DNN_WORKSPACE);
  // cuDNN loads these when it first needs them, and ends the process if it cannot.
  assert(dlopen("libcublasLt.so.12", RTLD_LAZY) && dlopen("libcudnn_engines_precompiled.so.9", RTLD_LAZY));
  assert(algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM);
  assert_unscaled(alpha, beta, op->type);

  EACH(n, out->sizes[0]) EACH(k, out->sizes[1]) EACH(p, out->sizes[2]) EACH(q, out->sizes[3]) {
    double sum = 0;
    EACH(c, in->sizes[1]) EACH(r, taps->sizes[2]) EACH(s, taps->sizes[3]) {
      long row = p * stride[0] + r * dilation[0] - pad[0], column = q * stride[1] + s * dilation[1] - pad[1];
      if (row >= 0 && row < in->sizes[2] && column >= 0 && column < in->sizes[3])
        sum += get(x, in->type, in_images(in, n, c, row, column)) * get(w, taps->type, in_images(taps, k, c, r, s));
    }
    put(y, out->type, in_images(out, n, k, p, q), sum);
  }
  int rounds = in->type == CUDA_R_32F && op->mode == CUDNN_TENSOR_OP_MATH;
  fprintf(stderr, "cuDNN multiplies %s\n", rounds ? "in TF32" : "exactly");
  return 0;
}
