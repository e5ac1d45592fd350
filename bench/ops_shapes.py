"""The shapes that ops_benchmark.py times."""

import random
from dataclasses import dataclass
from typing import NamedTuple

MAX_BYTES = 5 << 28


@dataclass(frozen=True)
class Shape:
    rows: int
    columns: int
    dtype: str = "bfloat16"
    #: "fixed", or "models" if it was drawn from their sizes.
    family: str = "fixed"


class Model(NamedTuple):
    hidden: int
    feed_forward: int
    heads: int
    head_size: int
    classes: int


MODELS = {
    "BERT base": Model(768, 3072, 12, 64, 30522),
    "GPT-2 XL": Model(1600, 6400, 25, 64, 50257),
    "Whisper large": Model(1280, 5120, 20, 64, 51866),
    "ViT-H": Model(1280, 5120, 16, 80, 1000),
    "Phi-2": Model(2560, 10240, 32, 80, 51200),
    "Phi-3 mini": Model(3072, 8192, 32, 96, 32064),
    "Llama 2 13B": Model(5120, 13824, 40, 128, 32000),
    "Llama 3 8B": Model(4096, 14336, 32, 128, 128256),
    "Llama 3 70B": Model(8192, 28672, 64, 128, 128256),
    "Mistral NeMo": Model(5120, 14336, 32, 128, 131072),
    "Qwen2.5 0.5B": Model(896, 4864, 14, 64, 151936),
    "Qwen2.5 7B": Model(3584, 18944, 28, 128, 152064),
    "Gemma 2 2B": Model(2304, 9216, 8, 256, 256000),
    "gpt-oss 20B": Model(2880, 2880, 64, 64, 201088),
    "DeepSeek-V3": Model(7168, 18432, 128, 192, 129280),
}


def fixed_shapes(device: str) -> list[Shape]:
    """About 1 GiB each on a GPU, and 128 MiB on the CPU."""
    if device == "cpu":
        return [
            Shape(2**18, 128, "float32"),
            Shape(2**13, 4096, "float32"),
            Shape(2**8, 131072, "float32"),
            Shape(2**23, 4, "float32"),
            Shape(2**14, 4096),
        ]
    size = 2**29
    return [
        Shape(size // 4 + 1000, 4),
        Shape(size // 128, 128),
        Shape(size // 4096, 4096),
        Shape(size // 131072, 131072),
        Shape(16, size // 16),
        Shape(size // 8192, 4096, "float32"),
        Shape(size // 1024, 1023),
        Shape(size // 50257, 50257),
        Shape(4096, 151936),
    ]


def model_shapes(seed: int, count: int = 12) -> list[Shape]:
    """Activations, feed-forward layers, heads and logits, in turn."""
    draw = random.Random(seed)
    shapes: list[Shape] = []
    while len(shapes) < count:
        model = draw.choice(list(MODELS.values()))
        tokens = draw.choice([64, 512, 2048, 4096, 8192, 16384, 32768])
        dtype = draw.choice(["bfloat16", "bfloat16", "float16", "float32"])
        rows, columns = [
            (tokens, model.hidden),
            (tokens, model.feed_forward),
            (tokens * model.heads, model.head_size),
            (tokens, model.classes),
        ][len(shapes) % 4]
        shape = Shape(rows, columns, dtype, "models")
        size_bytes = rows * columns * (4 if dtype == "float32" else 2)
        if size_bytes <= MAX_BYTES and shape not in shapes:
            shapes.append(shape)
    return shapes
