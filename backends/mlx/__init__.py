"""The MLX backend: Apple GPUs first, also CUDA and the CPU."""
