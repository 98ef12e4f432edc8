import math

import torch
from torch.nn import functional

from lls48_baselines.methods.trans_svnet import HEAD_DIM, NUM_HEADS, AttentionBlock


def split_heads(values):
    return values.unflatten(2, (NUM_HEADS, HEAD_DIM)).transpose(1, 2)


def test_attention_block_equals_standard_multi_head_attention():
    block = AttentionBlock(7)
    inputs = torch.randn(5, 2, 7)
    memory = torch.randn(5, 30, 7)
    query = split_heads(block.query(inputs))
    key = split_heads(block.key(memory))
    value = split_heads(block.value(memory))
    attended = (query @ key.mT / math.sqrt(HEAD_DIM)).softmax(-1) @ value
    hidden = functional.layer_norm(inputs + block.out(attended.transpose(1, 2).flatten(2)), [7])
    expected = functional.layer_norm(hidden + block.feed_forward(hidden), [7])
    torch.testing.assert_close(block(inputs, memory), expected)
