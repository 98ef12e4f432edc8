"""Image augmentation: parameters are sampled once, then applied by OpenCV or by tensor operations.

OpenCV is faster on a CPU, and tensor operations keep a GPU from waiting for one.
"""
