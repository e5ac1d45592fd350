"""Runs MLX clients' kernels on PyTorch tensors, which reach a CUDA device."""

import metalloid as ml
import mlx.core as mx
import numpy as np
import torch


def name_of(dtype):
    return str(dtype).rpartition(".")[2]


def to_torch(value, device):
    if isinstance(value, mx.Dtype):
        return getattr(torch, name_of(value))
    if not isinstance(value, mx.array):
        return value
    octets = torch.from_numpy(np.array(mx.view(value.flatten(), mx.uint8)))
    return octets.to(device).view(to_torch(value.dtype, device)).reshape(value.shape)


def to_mlx(tensor, device):
    assert tensor.device.type == device
    octets = mx.array(tensor.flatten().view(torch.uint8).cpu().numpy())
    return mx.view(octets, getattr(mx, name_of(tensor.dtype))).reshape(tensor.shape)


def on_tensors(definition, device):
    """The kernel of `definition`, taking and returning MLX arrays."""
    kernel = ml.metal_kernel(**definition)

    def launch(inputs, output_dtypes, template=(), stream=None, **geometry):
        outputs = kernel(
            inputs=[to_torch(x, device) for x in inputs],
            output_dtypes=[to_torch(x, device) for x in output_dtypes],
            template=[(name, to_torch(x, device)) for name, x in template],
            **geometry,
        )
        return [to_mlx(tensor, device) for tensor in outputs]

    return launch
