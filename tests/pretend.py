"""A device that is not the CPU, though it computes there. It has no autocast, and says nothing of speed.

It refuses a tensor in the wrong place, and counts launches and reads back to the host. torch cannot forget
a backend, so use it in a process of its own:

    with Pretend() as counts:
        ...  # on torch.device(NAME)
"""

import functools
import traceback
from collections import Counter

import torch
from torch.utils import backend_registration
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map

NAME = "pretend"
aten = torch.ops.aten

_COPIES = (aten._to_copy, aten.copy_)
_INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)
_NO_LAUNCH = (aten.empty, aten.empty_like, aten.empty_strided, aten.new_empty, aten._unsafe_view)
_WAITING = (torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape)


class _Backend(backend_registration._DummyBackendModule):
    def get_amp_supported_dtype(self):
        return [torch.bfloat16, torch.float16]


@functools.cache
def _register():
    backend_registration._setup_privateuseone_for_python_backend(NAME, _Backend())
    torch.autograd.set_multithreading_enabled(False)

    # Tensors made from Python lists go round the dispatch mode.
    def empty_strided(size, stride, dtype=None, **_):
        return OnDevice(torch.empty_strided(size, stride, dtype=dtype))

    def copy_from(source, target, *_):
        target.inner.copy_(source)
        return target

    library = torch.library.Library("aten", "IMPL")
    library.impl("empty_strided", empty_strided, "PrivateUse1")
    library.impl("_copy_from", copy_from, "PrivateUse1")
    return library  # its kernels last as long as it does


class OnDevice(torch.Tensor):
    @staticmethod
    def __new__(cls, inner):
        return torch.Tensor._make_wrapper_subclass(
            cls,
            inner.shape,
            strides=inner.stride(),
            storage_offset=inner.storage_offset(),
            dtype=inner.dtype,
            device=torch.device(NAME, 0),
        )

    def __init__(self, inner):
        self.inner = inner

    def __repr__(self):
        return f"OnDevice({self.inner})"

    def data_ptr(self):
        return self.inner.data_ptr()

    def tolist(self):
        return self.cpu().tolist()

    # With these, a module that moves or changes its dtype swaps its parameters whole.
    def __tensor_flatten__(self):
        return ["inner"], None

    @staticmethod
    def __tensor_unflatten__(tensors, *_):
        return OnDevice(tensors["inner"])

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        return _run(func, args, kwargs or {})


class Pretend(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        _register()
        self.launches = Counter()  # by operation
        self.reads = []  # for each, the calls that led to it

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        return _run(func, args, kwargs or {}, self)


def _run(func, args, kwargs, counts=None):
    tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
    there = any(isinstance(each, OnDevice) for each in tensors)
    target = kwargs.get("device")
    stays = there if target is None else torch.device(target).type == NAME
    if not (there or stays):
        return func(*args, **kwargs)
    operation = func.overloadpacket
    checked = args[:1] if operation in _INDEXING else () if operation in _COPIES else tensors
    if there and any(not isinstance(each, OnDevice) and each.dim() for each in checked):
        raise RuntimeError(f"Expected all tensors to be on the same device, in {func}")
    if counts:
        if there and _reads_back(func, args, kwargs, stays):
            counts.reads.append([f"{frame.filename}:{frame.name}" for frame in traceback.extract_stack()])
        if not func.is_view and operation not in _NO_LAUNCH:
            counts.launches[operation.__name__] += 1
    plain_args, plain_kwargs = tree_map(lambda x: x.inner if isinstance(x, OnDevice) else x, (args, kwargs))
    if target is not None:
        plain_kwargs |= {"device": torch.device("cpu")}
    result = func(*plain_args, **plain_kwargs)
    if not stays or (operation is aten.copy_ and not isinstance(args[0], OnDevice)):
        return result
    wrapped = tree_map(lambda x: OnDevice(x) if isinstance(x, torch.Tensor) else x, result)
    return wrapped if result is None else return_and_correct_aliasing(func, args, kwargs, wrapped)


def _reads_back(func, args, kwargs, stays):
    operation = func.overloadpacket
    if operation in _INDEXING:  # a mask's count decides the shape
        return any(index is not None and index.dtype == torch.bool for index in args[1])
    if operation is aten.copy_:
        return not isinstance(args[0], OnDevice)
    return not stays or (any(tag in func.tags for tag in _WAITING) and not kwargs.get("output_size"))
