"""Tensor routines that the models share.

Each runs a compiled kernel on the CPU and plain torch on any other device.
"""
