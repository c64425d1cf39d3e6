"""Launches the kernels that libraries choose, or make, only at run time.

    runtime_kernels.py FOLDER GROUP...

Several processes share the work: each claims a workload by creating its file in FOLDER, and writes there how many calls
ran, or why none did. A process whose context is lost exits with 1, and a new one goes on with the next workload.
"""

import ctypes
import itertools
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cublaslt
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

Workloads = Iterator[tuple[str, Callable[[], int]]]

HALVES = (torch.float16, torch.bfloat16)
REALS = (*HALVES, torch.float32, torch.float64)
SAMPLES = 6


def normal(*shape: int, dtype: torch.dtype) -> torch.Tensor:
    return torch.randn(shape, device="cuda", dtype=dtype, requires_grad=True)


def backward(result: object) -> int:
    outputs = [t for t in torch.utils._pytree.tree_leaves(result) if torch.is_tensor(t) and t.requires_grad]
    if outputs:
        torch.autograd.backward(outputs, [torch.ones_like(t) for t in outputs])
    return 1


def convolution(dtype: torch.dtype, channels_last: bool, make: Callable[[], nn.Module], side: int) -> int:
    layer = make().to("cuda", dtype)
    x = normal(8, layer.in_channels, *[side] * len(layer.kernel_size), dtype=dtype)
    if channels_last and x.dim() > 3:
        order = torch.channels_last if x.dim() == 4 else torch.channels_last_3d
        layer, x = layer.to(memory_format=order), x.to(memory_format=order)
    return backward(layer(x))


def fused_convolution(dtype: torch.dtype, order: torch.memory_format) -> int:
    x, weight = (normal(*shape, dtype=dtype).to(memory_format=order) for shape in ((8, 64, 28, 28), (64, 64, 3, 3)))
    rest = (normal(64, dtype=dtype), (1, 1), (1, 1), (1, 1), 1)
    with torch.no_grad():
        torch.cudnn_convolution_relu(x, weight, *rest)
        torch.cudnn_convolution_add_relu(x, weight, x, 1.0, *rest)
    return 2


def integer_convolution(channels: int, size: int, to_float: bool) -> int:
    """PyTorch has none, so this asks cuDNN itself. The numbers are from cudnn_graph.h and cudnn_cnn.h."""
    nhwc, f32, int8, int32, cross_correlation, precomputed_gemm = 1, 0, 3, 4, 1, 1
    library = ctypes.CDLL("libcudnn.so.9")

    def call(name: str, *arguments: object) -> None:
        status = getattr(library, f"cudnn{name}")(*arguments)
        assert status == 0, f"cudnn{name} gave {status}"

    def create(kind: str) -> ctypes.c_void_p:
        made = ctypes.c_void_p()
        call(f"Create{kind}", ctypes.byref(made))
        return made

    buffers = torch.zeros(4, 16 << 20, dtype=torch.uint8, device="cuda")
    x, w, y, workspace = (ctypes.c_void_p(buffer.data_ptr()) for buffer in buffers)
    handle, source, result = create(""), create("TensorDescriptor"), create("TensorDescriptor")
    weights, how = create("FilterDescriptor"), create("ConvolutionDescriptor")
    call("SetTensor4dDescriptor", source, nhwc, int8, 8, channels, 28, 28)
    call("SetTensor4dDescriptor", result, nhwc, f32 if to_float else int8, 8, channels, 28, 28)
    call("SetFilter4dDescriptor", weights, int8, nhwc, channels, channels, size, size)
    call("SetConvolution2dDescriptor", how, size // 2, size // 2, 1, 1, 1, 1, cross_correlation, int32)
    one, zero = (ctypes.byref(ctypes.c_float(value)) for value in (1, 0))
    room = (workspace, ctypes.c_size_t(buffers.shape[1]))
    call("ConvolutionForward", handle, one, source, x, weights, w, how, precomputed_gemm, *room, zero, result, y)
    torch.cuda.synchronize()
    return 1


def layer(make: Callable[[], nn.Module], shape: tuple[int, ...], dtype: torch.dtype) -> int:
    return backward(make().to("cuda", dtype)(normal(*shape, dtype=dtype)))


def cudnn() -> Workloads:
    convolutions = {
        "stem": (partial(nn.Conv2d, 3, 64, 7, stride=2, padding=3), 64),
        "3x3": (partial(nn.Conv2d, 64, 128, 3, padding=1), 28),
        "1x1": (partial(nn.Conv2d, 256, 64, 1), 14),
        "odd": (partial(nn.Conv2d, 13, 27, 5, stride=2), 19),
        "dilated": (partial(nn.Conv2d, 32, 32, 3, dilation=2), 20),
        "grouped": (partial(nn.Conv2d, 128, 128, 3, groups=32), 14),
        "depthwise": (partial(nn.Conv2d, 96, 96, 7, groups=96, padding=3), 28),
        "transposed": (partial(nn.ConvTranspose2d, 64, 32, 4, stride=2), 16),
        "1d": (partial(nn.Conv1d, 80, 128, 3), 200),
        "3d": (partial(nn.Conv3d, 16, 32, 3), 12),
    }
    for (name, (make, side)), dtype, last in itertools.product(convolutions.items(), REALS, (False, True)):
        yield f"{name}.{dtype}.{last}", partial(convolution, dtype, last, make, side)
    for dtype, order in itertools.product(
        (torch.float16, torch.float32), (torch.contiguous_format, torch.channels_last)
    ):
        yield f"fused.{dtype}.{order}", partial(fused_convolution, dtype, order)
    for case in itertools.product((32, 128), (1, 3), (False, True)):
        yield f"int8.{case}", partial(integer_convolution, *case)
    layers = {kind.__name__: (partial(kind, 64, 128, 2), (12, 8, 64)) for kind in (nn.LSTM, nn.GRU, nn.RNN)}
    layers["BatchNorm"] = (partial(nn.BatchNorm2d, 32), (8, 32, 14, 14))
    for (name, (make, shape)), dtype in itertools.product(layers.items(), REALS):
        yield f"{name}.{dtype}", partial(layer, make, shape, dtype)


def attend(backend: SDPBackend, dtype: torch.dtype, length: int, width: int, variant: str) -> int:
    options = {
        "causal": {"is_causal": True},
        "dropout": {"dropout_p": 0.1},
        "mask": {"attn_mask": torch.zeros(2, 4, length, length, device="cuda", dtype=dtype)},
    }.get(variant, {})
    with sdpa_kernel(backend):
        inputs = (normal(2, 4, length, width, dtype=dtype) for _ in "qkv")
        return backward(F.scaled_dot_product_attention(*inputs, **options))


def attention() -> Workloads:
    cases = [(256, 64, "plain"), (200, 128, "causal"), (77, 32, "dropout"), (128, 64, "mask")]
    for backend in (SDPBackend.CUDNN_ATTENTION, SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION):
        dtypes = (*HALVES, torch.float32) if backend == SDPBackend.EFFICIENT_ATTENTION else HALVES
        for dtype, case in itertools.product(dtypes, cases):
            if (backend, case[-1]) != (SDPBackend.FLASH_ATTENTION, "mask"):
                yield f"{backend.name}.{dtype}.{case}", partial(attend, backend, dtype, *case)


def scaled_product(dtype: torch.dtype, by_row: bool) -> int:
    a, b = (torch.ones(256, 512, device="cuda").to(torch.float8_e4m3fn) for _ in "ab")
    scales = [torch.ones(shape if by_row else (), device="cuda") for shape in ((256, 1), (1, 256))]
    for bias in (None, torch.ones(256, device="cuda", dtype=dtype)):
        torch._scaled_mm(a, b.t(), *scales, bias=bias, out_dtype=dtype)
    return 2


def sparse_product(dtype: torch.dtype) -> int:
    weight = torch.tensor([0, 0, 1, 1], device="cuda").tile(256, 64).to(dtype)
    torch._cslt_sparse_mm(torch._cslt_compress(weight), torch.ones(128, 256, device="cuda").to(dtype).t())
    return 1


def products() -> Workloads:
    for dtype, by_row in ((torch.float16, False), (torch.bfloat16, False), (torch.bfloat16, True)):
        yield f"scaled.{dtype}.{by_row}", partial(scaled_product, dtype, by_row)
    for dtype in (*HALVES, torch.int8):
        yield f"sparse.{dtype}", partial(sparse_product, dtype)
    for dtype, rows in itertools.product(REALS, (1, 64, 2048)):
        yield f"linear.{dtype}.{rows}", partial(layer, partial(nn.Linear, 512, 1024), (rows, 512), dtype)


def run_samples(operator: object, dtype: torch.dtype) -> int:
    differentiable = operator.supports_autograd and dtype in operator.supported_backward_dtypes("cuda")
    samples = list(operator.sample_inputs("cuda", dtype, requires_grad=differentiable))
    ran, refusal = 0, None
    for sample in samples[:: max(1, -(-len(samples) // SAMPLES))]:
        try:
            result = operator(sample.input, *sample.args, **sample.kwargs)
            ran += 1
            backward(result)
        except (RuntimeError, TypeError, ValueError) as error:  # PyTorch's own tests expect some samples to fail.
            refusal = error
    if refusal and not ran:
        raise refusal
    return ran


def opinfo() -> Workloads:
    from torch.testing._internal.common_methods_invocations import op_db

    for number, operator in enumerate(op_db):
        # Each type of a special function takes NVRTC a second, so the wide and the narrow types take turns.
        dtypes = (torch.float32, HALVES[number % 2], (torch.float64, torch.complex64)[number // 2 % 2])
        for dtype in dtypes:
            if dtype in operator.supported_dtypes("cuda"):
                yield f"{operator.full_name}.{dtype}", partial(run_samples, operator, dtype)


GROUPS = {"cublaslt": cublaslt.workloads} | {group.__name__: group for group in (cudnn, attention, products, opinfo)}


def main(folder: str, *groups: str) -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    for group in groups:
        for name, work in GROUPS[group]():
            outcome = Path(folder, f"{group}.{name}")
            try:
                outcome.touch(exist_ok=False)
            except FileExistsError:
                continue
            try:
                ran = work()
                torch.cuda.synchronize()
                outcome.write_text(str(ran))
            except Exception:
                outcome.write_text(traceback.format_exc(limit=-1))
                torch.cuda.synchronize()  # Raises if the context is lost.


if __name__ == "__main__":
    main(*sys.argv[1:])
