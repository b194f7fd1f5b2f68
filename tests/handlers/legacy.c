// Handlers in XLA's three older conventions for the CPU. Each array is two floats.

#include <stdlib.h>
#include <string.h>

typedef struct Status Status;
void XlaCustomCallStatusSetSuccess(Status *status);
void XlaCustomCallStatusSetFailure(Status *status, const char *message, size_t length);

void subtract(float *out, const float **in) {
  for (int i = 0; i < 2; i++) out[i] = in[0][i] - in[1][i];
}

void swap(float **out, const float **in) {
  memcpy(out[0], in[1], 2 * sizeof(float));
  memcpy(out[1], in[0], 2 * sizeof(float));
}

void subtract_into_tuple(float **out, const float **in) { subtract(out[0], in); }

void set_nothing(float *out, const float **in, Status *status) { subtract(out, in); }

void succeed(float *out, const float **in, Status *status) {
  subtract(out, in);
  XlaCustomCallStatusSetFailure(status, "not yet", 7);
  XlaCustomCallStatusSetSuccess(status);
}

void fail(float *out, const float **in, Status *status) {
  XlaCustomCallStatusSetFailure(status, "Failed, and more that is not the message", 6);
}

void describe_opaque(float *out, const float **in, const char *opaque, size_t length, Status *status) {
  out[0] = length;
  out[1] = memcmp(opaque, "abc\0def", 7) == 0;
}
