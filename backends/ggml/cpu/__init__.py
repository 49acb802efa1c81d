"""Our own CPU kernels, for the few ops where ggml's leave most of the processor idle.

They run inside ggml's graphs as custom ops, but for those of native.py, which serve every backend.
docs/performance.md has what they gain.
"""

# For every processor. On ARM, GCC's early scheduling would spill the sums of a tile; clang ignores that flag.
FLAGS = ("-O3", "-ffp-contract=fast", "-fno-math-errno", "-fno-schedule-insns")
