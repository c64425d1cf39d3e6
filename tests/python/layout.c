// Prints what this CPython's headers say: first its row of the table in python/frames.cpp, and then each constant
// there.
#define Py_BUILD_CORE
#include <Python.h>
#include <stddef.h>

#define SINCE(minor) (PY_MINOR_VERSION >= (minor))
#if SINCE(14)
#include <internal/pycore_interpframe_structs.h>
#elif SINCE(11)
#include <internal/pycore_frame.h>
#else
#include <frameobject.h>
#endif

#define NUMBER(value) printf("%zu ", (size_t)(value))
#define OFFSET(type, field) NUMBER(offsetof(type, field))
#define ABSENT() printf("{} ")
#define CONSTANT(name, value) printf("\n%s %zu", #name, (size_t)(value))

static void print_thread(void) {
#if SINCE(13)
  OFFSET(PyThreadState, current_frame);
  ABSENT();
#elif SINCE(11)
  OFFSET(PyThreadState, cframe);
  OFFSET(_PyCFrame, current_frame);
#else
  OFFSET(PyThreadState, frame);
  ABSENT();
#endif
}

static void print_frame(void) {
#if SINCE(13)
  OFFSET(_PyInterpreterFrame, previous);
  OFFSET(_PyInterpreterFrame, f_executable);
  OFFSET(_PyInterpreterFrame, instr_ptr);
  OFFSET(_PyInterpreterFrame, localsplus);
#elif SINCE(11)
  OFFSET(_PyInterpreterFrame, previous);
  OFFSET(_PyInterpreterFrame, f_code);
  OFFSET(_PyInterpreterFrame, prev_instr);
  OFFSET(_PyInterpreterFrame, localsplus);
#else
  OFFSET(PyFrameObject, f_back);
  OFFSET(PyFrameObject, f_code);
  OFFSET(PyFrameObject, f_lasti);
  OFFSET(PyFrameObject, f_localsplus);
#endif
#if SINCE(12)
  OFFSET(_PyInterpreterFrame, owner);
#else
  ABSENT();
#endif
}

static void print_code(void) {
  OFFSET(PyCodeObject, co_filename);
  OFFSET(PyCodeObject, co_name);
  OFFSET(PyCodeObject, co_firstlineno);
#if SINCE(10)
  OFFSET(PyCodeObject, co_linetable);
#else
  OFFSET(PyCodeObject, co_lnotab);
#endif
#if SINCE(12)
  OFFSET(PyCodeObject, co_version);
#else
  ABSENT();
#endif
#if SINCE(11)
  OFFSET(PyCodeObject, co_code_adaptive);
#else
  ABSENT();
#endif
#if PY_MINOR_VERSION == 10
  NUMBER(sizeof(_Py_CODEUNIT));
#else
  NUMBER(1);
#endif
}

static void print_constants(void) {
  static PyASCIIObject text;
  text.state.compact = text.state.ascii = 1;
  CONSTANT(kObjectType, offsetof(PyObject, ob_type));
  CONSTANT(kObjectLength, offsetof(PyVarObject, ob_size));
  CONSTANT(kObjectLength, offsetof(PyASCIIObject, length));
  CONSTANT(kTypeName, offsetof(PyTypeObject, tp_name));
  CONSTANT(kBytesData, offsetof(PyBytesObject, ob_sval));
  CONSTANT(kStringState, offsetof(PyASCIIObject, state));
  CONSTANT(kCompactAscii, *(unsigned char*)&text.state);
#if SINCE(14)
  CONSTANT(kFirstInternalOwner, FRAME_OWNED_BY_INTERPRETER);
#elif SINCE(12)
  CONSTANT(kFirstInternalOwner, FRAME_OWNED_BY_CSTACK);
#endif
}

int main(void) {
  print_thread();
  print_frame();
  print_code();
  NUMBER(sizeof(PyASCIIObject));
  print_constants();
}
