"""The fast engine trains linear heads in blocks that read the same batches, without autograd.

`kernels` does a block's arithmetic on a processor, and `products` does the same on a GPU.
"""
