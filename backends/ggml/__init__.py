"""The ggml backend: CUDA, Vulkan, Metal and the CPU."""
