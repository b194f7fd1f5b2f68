// A handler for XLA's typed FFI that declares the layouts itself, so that it builds without jaxlib.

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct { size_t size; void *extensions; } Header;
typedef struct { Header header; int type; float *data; int64_t rank; int64_t *dims; } Buffer;
typedef struct { Header header; int64_t count; int *kinds; Buffer **items; } Buffers;
typedef struct { const char *start; size_t length; } Name;
typedef struct { int type; float *value; } Scalar;
typedef struct { Header header; int64_t count; int *kinds; Name **names; Scalar **values; } Attributes;
typedef struct { Header header; const char *message; int code; } NewError;
typedef struct { Header header, version_header; int major, minor; void *internal; void *(*error)(NewError *); } Api;
typedef struct { Header header; Api *api; void *context; int stage; Buffers in, out; Attributes attributes; } Frame;

enum { SCALAR = 3, EXECUTE = 3, F32 = 11, OUT_OF_RANGE = 11 };

// The result is `a + scale * b`.
void *add_scaled(Frame *frame) {
  if (frame->header.extensions) return NULL;  // The runtime only asks for metadata.
  Attributes *attributes = &frame->attributes;
  if (frame->header.size != sizeof(Frame) || frame->stage != EXECUTE || frame->in.count != 2 ||
      attributes->count != 1 || attributes->kinds[0] != SCALAR || attributes->values[0]->type != F32 ||
      attributes->names[0]->length != 5 || memcmp(attributes->names[0]->start, "scale", 5)) {
    return frame->api->error(&(NewError){{sizeof(NewError)}, "unexpected frame", OUT_OF_RANGE});
  }
  Buffer *a = frame->in.items[0], *b = frame->in.items[1], *out = frame->out.items[0];
  for (int i = 0; i < out->dims[0]; i++) out->data[i] = a->data[i] + *attributes->values[0]->value * b->data[i];
  return NULL;
}

typedef struct { size_t size; Header version_header; int major, minor; } Metadata;
typedef struct { size_t size; int kind; void *next; Metadata *metadata; } MetadataRequest;

// Whether the frame only asks for the handler's version, which is then given.
static int state_version(Frame *frame, int major, int minor) {
  MetadataRequest *request = frame->header.extensions;
  if (request) request->metadata->major = major, request->metadata->minor = minor;
  return request != NULL;
}

void *newer_minor(Frame *frame) { return state_version(frame, 0, 99) ? NULL : add_scaled(frame); }

void *newer_major(Frame *frame) { return state_version(frame, 1, 0) ? NULL : add_scaled(frame); }

// Calls the function that a later version has put at the end of the table.
void *newer_function(Frame *frame) {
  if (state_version(frame, 0, 99)) return NULL;
  void *(**function)(Header *) = (void *)((char *)frame->api + frame->api->header.size);
  return (*function)(&(Header){sizeof(Header)});
}

// Copies two bytes from each of two operands to the other result.
void *swap_bytes(Frame *frame) {
  if (frame->header.extensions) return NULL;
  char first[2];
  memcpy(first, frame->in.items[0]->data, 2);
  memcpy(frame->out.items[0]->data, frame->in.items[1]->data, 2);
  memcpy(frame->out.items[1]->data, first, 2);
  return NULL;
}

// Handlers with a state, as versions 0.1 and 0.2 of the interface had them. Their table's functions
// are known by their places, and the sizes of the structs do not tell the versions apart.

typedef struct { Header header; Name name; int64_t *id; void *info; } RegisterType;
typedef struct { Header header; void *context; int64_t *id; void *state; void (*deleter)(void *); } AccessState;
typedef struct { Header header; void (*deleter)(void *); } TypeInfo;
enum { REGISTER_TYPE = 5, SET_STATE = 7, GET_STATE = 8 };

static void *call(Frame *frame, int function, void *arguments) {
  return ((void *(**)(void *))&frame->api->error)[function](arguments);
}

static int64_t type_ids[3];
static float deleted;
static void delete(void *state) { deleted += *(float *)state; }

// The result is its state, and the sum of the states that have been deleted.
static void *with_state(Frame *frame, int minor) {
  static float states[] = {0, 10, 200};
  static TypeInfo info = {{sizeof info}, delete};
  if (state_version(frame, 0, minor)) return NULL;
  AccessState access = {{sizeof access}, frame->context, &type_ids[minor], &states[minor], minor == 1 ? delete : (void *)1};
  if (frame->stage != EXECUTE) {
    RegisterType type = {{sizeof type}, {"older" + minor, 3}, &type_ids[minor], minor == 1 ? (void *)1 : &info};
    return call(frame, REGISTER_TYPE, &type) ?: call(frame, SET_STATE, &access);
  }
  access.state = NULL;
  void *error = call(frame, GET_STATE, &access);
  if (!error) memcpy(frame->out.items[0]->data, (float[]){*(float *)access.state, deleted}, 2 * sizeof(float));
  return error;
}

void *state_of_0_1(Frame *frame) { return with_state(frame, 1); }
void *state_of_0_2(Frame *frame) { return with_state(frame, 2); }

// Gives a type that has an id another one.
void *other_type_id(Frame *frame) {
  if (state_version(frame, 0, 1)) return NULL;
  return call(frame, REGISTER_TYPE, &(RegisterType){{sizeof(RegisterType)}, {"lde", 3}, &(int64_t){12345}});
}
