"""Fetches SmolLM2-1.7B-Instruct and writes it as GGUF. conda-forge's llama.cpp comes without its converter.

Usage: convert.py FILE
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 (it teaches numpy the model's bfloat16)
import numpy
from huggingface_hub import hf_hub_download
from safetensors import safe_open

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


def fetch_json(name: str) -> Any:
    return json.loads(Path(hf_hub_download(MODEL, name)).read_text(encoding="utf-8"))


def add_shape(writer: gguf.GGUFWriter, config: Any) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, config: Any) -> None:
    tokenizer = fetch_json("tokenizer.json")
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(fetch_json("tokenizer_config.json")["chat_template"])


def add_weights(writer: gguf.GGUFWriter, config: Any) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    weights: Any = safe_open(hf_hub_download(MODEL, "model.safetensors"), "numpy")
    for name in weights.keys():
        tensor = weights.get_tensor(name)
        if count := heads.get(name.split(".")[-2]):
            # The checkpoint rotates a head's two halves against each other, and llama.cpp its neighboring rows.
            tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        new_name = names.get_name(name, try_suffixes=[".weight"])
        assert new_name, name
        if tensor.ndim == 1:
            writer.add_tensor(new_name, tensor.astype(numpy.float32))
        else:
            writer.add_tensor(new_name, tensor.view(numpy.uint8), raw_dtype=gguf.GGMLQuantizationType.BF16)


def main() -> None:
    config = fetch_json("config.json")
    writer = gguf.GGUFWriter(sys.argv[1], "llama")
    add_shape(writer, config)
    add_tokenizer(writer, config)
    add_weights(writer, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


main()
