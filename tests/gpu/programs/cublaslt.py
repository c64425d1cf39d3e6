"""Matrix products through cuBLASLt's own API, which has types and epilogues that PyTorch never asks for."""

import ctypes
import itertools
from collections.abc import Callable, Iterator
from ctypes import byref, c_int, c_int8, c_int64, c_size_t, c_uint64, c_void_p
from functools import cache, partial

import torch

# From library_types.h, cublas_api.h and cublasLt.h.
F32, F64, F16, I8, C32, C64, I32, BF16, E4M3, E5M2 = 0, 1, 2, 3, 4, 5, 10, 14, 28, 29
IN_F16, IN_F32, IN_F64, IN_I32, ROUNDED_TO_F16, ROUNDED_TO_BF16, IN_TF32 = 64, 68, 70, 72, 74, 75, 77
TRANSA, TRANSB, EPILOGUE, BIAS_POINTER, AUX_POINTER, AUX_LD, AMAX_D_POINTER, FAST_ACCUM = 3, 4, 7, 8, 11, 12, 21, 25
BATCH_COUNT, BATCH_STRIDE = 5, 6
MAX_WORKSPACE_BYTES = 1
INVALID_VALUE, NOT_SUPPORTED = 7, 15
EPILOGUES = {
    "plain": 1,
    "relu": 2,
    "bias": 4,
    "relu_bias": 6,
    "gelu": 32,
    "gelu_bias": 36,
    "relu_aux": 130,
    "relu_aux_bias": 134,
    "drelu": 136,
    "drelu_bgrad": 152,
    "gelu_aux": 160,
    "gelu_aux_bias": 164,
    "dgelu": 192,
    "dgelu_bgrad": 208,
    "bgrad_a": 256,
    "bgrad_b": 512,
}

# Those of A, B, C and D, then of the arithmetic, and of alpha and beta.
TYPES = {
    "f16": (F16, F16, F16, F16, IN_F32, F32),
    "f16_in_f16": (F16, F16, F16, F16, IN_F16, F16),
    "f16_to_f32": (F16, F16, F32, F32, IN_F32, F32),
    "bf16": (BF16, BF16, BF16, BF16, IN_F32, F32),
    "bf16_to_f32": (BF16, BF16, F32, F32, IN_F32, F32),
    "f32": (F32, F32, F32, F32, IN_F32, F32),
    "tf32": (F32, F32, F32, F32, IN_TF32, F32),
    "f32_as_f16": (F32, F32, F32, F32, ROUNDED_TO_F16, F32),
    "f32_as_bf16": (F32, F32, F32, F32, ROUNDED_TO_BF16, F32),
    "f64": (F64, F64, F64, F64, IN_F64, F64),
    "c32": (C32, C32, C32, C32, IN_F32, C32),
    "c64": (C64, C64, C64, C64, IN_F64, C64),
    "i8": (I8, I8, I8, I8, IN_I32, F32),
    "i8_to_i32": (I8, I8, I32, I32, IN_I32, I32),
    "i8_to_f32": (I8, I8, F32, F32, IN_F32, F32),
    "e4m3_to_bf16": (E4M3, E4M3, BF16, BF16, IN_F32, F32),
    "e4m3_to_f16": (E4M3, E4M3, F16, F16, IN_F32, F32),
    "e4m3_to_f32": (E4M3, E4M3, F32, F32, IN_F32, F32),
    "e4m3": (E4M3, E4M3, F16, E4M3, IN_F32, F32),
    "e5m2": (E5M2, E4M3, BF16, E5M2, IN_F32, F32),
    "e5m2_to_f16": (E4M3, E5M2, F16, F16, IN_F32, F32),
}
ONE = {F16: torch.float16, F32: torch.float32, F64: torch.float64, I32: torch.int32}
ONE |= {C32: torch.complex64, C64: torch.complex128}

# m, n, k and the batch: tiles, a vector, a long sum that is split, a batch, and no alignment.
SHAPES = [(1024, 768, 256, 1), (512, 8, 512, 1), (128, 64, 4096, 1), (128, 128, 64, 5), (67, 33, 45, 1)]
ALGORITHMS = 2
BUFFER_BYTES = 32 << 20


class Heuristic(ctypes.Structure):
    _fields_ = (("algorithm", c_uint64 * 8), ("workspace", c_size_t), ("state", c_int), ("rest", c_int * 5))


@cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL(f"libcublasLt.so.{torch.version.cuda.split('.')[0]}")


def call(name: str, *arguments: object) -> bool:
    """False if the library has no such product."""
    status = getattr(library(), f"cublasLt{name}")(*arguments)
    assert status in (0, INVALID_VALUE, NOT_SUPPORTED), f"cublasLt{name} gave {status}"
    return status == 0


def create(name: str, *arguments: object) -> c_void_p:
    handle = c_void_p()
    assert call(f"{name}Create", byref(handle), *arguments)
    return handle


@cache
def context() -> tuple[c_void_p, torch.Tensor]:
    buffers = torch.zeros(8, BUFFER_BYTES, dtype=torch.uint8, device="cuda")
    return create(""), buffers


def configure(name: str, handle: c_void_p, attributes: dict) -> None:
    for attribute, value in attributes.items():
        assert call(f"{name}SetAttribute", handle, attribute, byref(value), c_size_t(ctypes.sizeof(value)))


def layout(kind: int, rows: int, columns: int, batch: int, transposed: int = 0) -> c_void_p:
    if transposed:
        rows, columns = columns, rows
    handle = create("MatrixLayout", kind, c_uint64(rows), c_uint64(columns), c_int64(rows))
    configure("MatrixLayout", handle, {BATCH_COUNT: c_int(batch), BATCH_STRIDE: c_int64(rows * columns)})
    return handle


def multiply(types: tuple[int, ...], epilogue: int, transposed: tuple[int, int], shape: tuple[int, ...]) -> int:
    """Runs the first few algorithms that the library offers, with and without C. Gives how many ran."""
    handle, buffers = context()
    a, b, c, d, bias, aux, amax, workspace = (c_void_p(buffer.data_ptr()) for buffer in buffers)
    type_a, type_b, type_c, type_d, arithmetic, scale = types
    m, n, k, batch = shape

    attributes = {TRANSA: c_int(transposed[0]), TRANSB: c_int(transposed[1]), EPILOGUE: c_int(epilogue)}
    attributes |= {BIAS_POINTER: bias, AUX_POINTER: aux, AUX_LD: c_int64(-(-m // 128) * 128)}
    if type_a in (E4M3, E5M2):
        attributes[FAST_ACCUM] = c_int8(SHAPES.index(shape) % 2)
    if type_d in (E4M3, E5M2):
        attributes[AMAX_D_POINTER] = amax
    product = create("MatmulDesc", arithmetic, scale)
    configure("MatmulDesc", product, attributes)
    preference = create("MatmulPreference")
    configure("MatmulPreference", preference, {MAX_WORKSPACE_BYTES: c_size_t(BUFFER_BYTES)})
    layouts = [layout(type_a, m, k, batch, transposed[0]), layout(type_b, k, n, batch, transposed[1])]
    layouts += [layout(type_c, m, n, batch), layout(type_d, m, n, batch)]

    offers, count = (Heuristic * ALGORITHMS)(), c_int()
    if not call("MatmulAlgoGetHeuristic", handle, product, *layouts, preference, ALGORITHMS, offers, byref(count)):
        return 0
    scalars = torch.tensor([1, 0], dtype=ONE[scale])
    one, zero = (c_void_p(scalar.data_ptr()) for scalar in scalars)
    ran = 0
    for offer, beta in zip(offers[: count.value], (zero, one), strict=False):
        operands = (one, a, layouts[0], b, layouts[1], beta, c, layouts[2], d, layouts[3])
        ran += call("Matmul", handle, product, *operands, byref(offer), workspace, c_size_t(BUFFER_BYTES), None)
    return ran


def sweep(types: tuple[int, ...], epilogue: int) -> int:
    transposes = itertools.product((0, 1), repeat=2)
    return sum(multiply(types, epilogue, *case) for case in itertools.product(transposes, SHAPES))


def workloads() -> Iterator[tuple[str, Callable[[], int]]]:
    for (type_name, types), (epilogue_name, epilogue) in itertools.product(TYPES.items(), EPILOGUES.items()):
        yield f"{type_name}.{epilogue_name}", partial(sweep, types, epilogue)
