"""llama.cpp's OpenAI-compatible server, with a small chat model converted from safetensors."""

import json
from contextlib import contextmanager
from pathlib import Path

import gguf
import httpx
import numpy as np
from huggingface_hub import snapshot_download

from ragmeter.local.supervisor import Program, Supervisor
from tests.support import free_port, require_program

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]


@contextmanager
def llama_server(folder):
    """Yields the base URL."""
    program = require_program("llama-server")
    model = folder / "model.gguf"
    write_gguf(Path(snapshot_download(MODEL, allow_patterns=FILES)), model)
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    options = f"--host 127.0.0.1 --port {port} --threads 1 --ctx-size 2048 --parallel 1 --no-warmup"

    def is_ready():
        try:
            return httpx.get(f"{url}/health").is_success
        except httpx.TransportError:
            return False

    with Supervisor(folder) as supervisor:
        supervisor.start(
            Program("llama", [program, "-m", str(model), *options.split()], [], is_ready)
        )
        supervisor.wait_until_healthy()
        yield f"{url}/v1"
    model.unlink()


def read_tensors(path):
    """As 16-bit integers: NumPy has no bfloat16, which is the upper half of a float32."""
    content = path.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    for name, entry in json.loads(content[8:start]).items():
        if name != "__metadata__":
            offset = start + entry["data_offsets"][0]
            yield name, np.ndarray(entry["shape"], np.uint16, content, offset)


def write_gguf(source, path):
    config, tokenizer, chat = (json.loads((source / name).read_bytes()) for name in FILES[:3])
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [kinds.CONTROL if token in special else kinds.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, weights in read_tensors(source / FILES[3]):
        if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbours, not halves.
            halves = weights.reshape(-1, 2, head_size // 2, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        target = names.get_name(name, try_suffixes=[".weight"])
        if weights.ndim == 1:
            writer.add_tensor(target, (weights.astype(np.uint32) << 16).view(np.float32))
        else:
            writer.add_tensor(target, weights, raw_dtype=gguf.GGMLQuantizationType.BF16)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
