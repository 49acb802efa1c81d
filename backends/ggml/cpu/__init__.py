"""Our own CPU kernels, for the few ops where ggml's leave most of the processor idle.

Most run inside ggml's graphs as custom ops, and docs/performance.md has what those gain. The rest are
called through native.py, on any backend.
"""

# For every processor. On ARM, GCC's early scheduling would spill the sums of a tile; clang ignores that flag.
FLAGS = ("-O3", "-ffp-contract=fast", "-fno-math-errno", "-fno-schedule-insns")
