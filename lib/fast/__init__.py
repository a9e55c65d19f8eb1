"""Compiled loops. A reader of the science need not open them: a test holds each to a plain version.

`stream`, `probe` and `cue` make the updates of the paper's dense network, with gradients derived by hand.
`convolution` speeds up the backward pass of the convolutional stream.
"""
