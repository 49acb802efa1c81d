"""The MLX backend: Apple GPUs first, also CUDA and the CPU."""

import os

# Otherwise MLX rounds the inputs of f32 products to 10 bits on GPUs that can.
os.environ.setdefault("MLX_ENABLE_TF32", "0")
