"""Healthy workers that their pools end with SIGTERM or os._exit. The argument is `driver` or `torch`."""

import concurrent.futures
import ctypes
import multiprocessing
import sys

import workers


def with_driver(_) -> None:
    workers.work()
    assert ctypes.CDLL("libcuda.so.1").cuCtxSynchronize() == 0


def with_torch(number: int) -> float:
    import torch

    return (torch.ones(8, device="cuda") * number).sum().item()


class Numbers:
    def __len__(self) -> int:
        return 4

    def __getitem__(self, number: int) -> float:
        return with_torch(number)


if __name__ == "__main__":
    task = with_torch if sys.argv[1] == "torch" else with_driver
    context = multiprocessing.get_context("spawn")
    with context.Pool(2) as pool:
        pool.map(task, range(4))
    with concurrent.futures.ProcessPoolExecutor(1, context) as executor:
        list(executor.map(task, range(2)))
    if task is with_torch:
        from torch.utils.data import DataLoader

        loader = DataLoader(Numbers(), num_workers=1, multiprocessing_context=context, persistent_workers=True)
        assert sum(loader) == 48
