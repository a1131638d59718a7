"""Writes model.gguf, a tiny Llama with random weights. The first argument names the fault."""

import sys

import gguf
import numpy as np

fault = sys.argv[1]
WIDTH = 64
tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
writer = gguf.GGUFWriter("model.gguf", "llama9" if fault == "architecture" else "llama")
writer.add_context_length(256)
writer.add_embedding_length(WIDTH)
writer.add_feed_forward_length(WIDTH)
writer.add_block_count(1)
writer.add_head_count(1)
if fault != "key":
    writer.add_layer_norm_rms_eps(1e-5)
writer.add_tokenizer_model("gpt2" if fault in ("merges", "pre_tokenizer") else "llama")
if fault == "pre_tokenizer":
    writer.add_token_merges(["a b"])
    writer.add_tokenizer_pre("llama9")
writer.add_token_list(tokens)
writer.add_token_types([2, 3, 3] + [6] * 256)
shapes = {"token_embd": (len(tokens) + (fault == "vocabulary"), WIDTH), "output_norm": (WIDTH,)}
shapes |= {f"blk.0.{name}_norm": (WIDTH,) for name in ("attn", "ffn")}
parts = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]
shapes |= {f"blk.0.{name}": (WIDTH, WIDTH) for name in parts[fault == "tensor_missing" :]}
if fault == "tensor_extra":
    shapes["blk.0.attn_gate"] = (WIDTH, WIDTH)
for name, shape in shapes.items():
    weights = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    writer.add_tensor(f"{name}.weight", weights * (np.nan if fault == "nan" else 0.1))
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
