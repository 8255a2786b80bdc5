"""Turns a publisher's safetensors into a GGUF file, without PyTorch. Runs in a child process."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Precision
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from ....protocol.chat import ModelError

ARCHITECTURES = {
    "LlamaForCausalLM": gguf.MODEL_ARCH.LLAMA,
    "GraniteForCausalLM": gguf.MODEL_ARCH.GRANITE,
    "SmolLM3ForCausalLM": gguf.MODEL_ARCH.SMOLLM3,
}
# llama.cpp knows the ways of splitting text only by name, so we name each by its steps.
SPLITTERS = {("ByteLevel",): "gpt-2", ("Digits", "ByteLevel"): "smollm"}
OWN_SPLITTERS = {"GraniteForCausalLM": "refact", "SmolLM3ForCausalLM": "llama-bpe"}
# NumPy has no bfloat16, so those are read as bits.
STORAGE = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
BLOCK = 32  # Weights are quantised in runs of this many.


def check(source: Path) -> None:
    """Refuse a model that would come out wrong. This needs only the JSON files."""
    config = _read(source / "config.json")
    kind = (config.get("architectures") or ["unknown"])[0]
    if kind not in ARCHITECTURES:
        raise _unsupported(f"its architecture is {kind}, not dense Llama, Granite or SmolLM3")
    if config.get("quantization_config"):
        raise _unsupported("its weights are already quantised")
    if _rope(config).get("rope_type", _rope(config).get("type", "default")) != "default":
        raise _unsupported("it scales its position encoding")
    _splitter(config, _read(source / "tokenizer.json"))


def convert(
    source: Path, weights: list[Path], target: Path, progress: Callable[[float], None]
) -> None:
    """Write `target` from the weights and the JSON files in `source`, which passed `check`."""
    config = _read(source / "config.json")
    architecture = ARCHITECTURES[config["architectures"][0]]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    _describe_model(writer, config)
    _describe_tokenizer(writer, config, source)

    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    tensors = {
        name: tensor
        for file in weights
        for name, tensor in SafetensorsLocal(file).tensors.items()
        # Old checkpoints store rotation frequencies, which llama.cpp works out for itself.
        if not name.endswith(".inv_freq")
    }
    for name, tensor in tensors.items():
        renamed = names.get_name(name, try_suffixes=(".weight", ".bias"))
        if renamed is None or tensor.dtype not in STORAGE:
            raise _unsupported(f"its tensor {name} is of an unknown kind")
        precision = _precision(name, tensor)
        size = int(np.prod(gguf.quant_shape_to_byte_shape(tensor.shape, precision)))
        writer.add_tensor_info(renamed, tensor.shape, np.dtype(np.float32), size, precision)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for done, (name, tensor) in enumerate(tensors.items(), 1):
        values = _load(tensor)  # Tensors load one at a time, so a model need not fit in memory.
        if ".q_proj." in name:
            values = _interleave(values, config["num_attention_heads"])
        elif ".k_proj." in name:
            values = _interleave(values, _key_heads(config))
        writer.write_tensor_data(gguf.quantize(values, _precision(name, tensor)))
        progress(done / len(tensors))
    writer.close()


def _precision(name: str, tensor: LocalTensor) -> Precision:
    if len(tensor.shape) == 1 or tensor.shape[-1] % BLOCK:
        return Precision.F32
    # Rounding the matrices that read and choose tokens does the most harm.
    return Precision.Q4_0 if ".layers." in name else Precision.Q8_0


def _load(tensor: LocalTensor) -> NDArray[np.float32]:
    values = tensor.mmap_bytes().view(STORAGE[tensor.dtype])
    if tensor.dtype == "BF16":
        values = (values.astype(np.uint32) << 16).view(np.float32)
    return np.asarray(values, np.float32).reshape(tensor.shape)


def _interleave(values: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Transformers rotates a head's two halves against each other; llama.cpp, its neighbours."""
    halves = values.reshape(heads, 2, -1, *values.shape[1:])
    return halves.swapaxes(1, 2).reshape(values.shape)


def _describe_model(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    head = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(_key_heads(config))
    writer.add_key_length(head)
    writer.add_value_length(head)
    writer.add_rope_dimension_count(head)
    writer.add_rope_freq_base(config.get("rope_theta") or _rope(config).get("rope_theta", 1e4))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    if config["architectures"][0] == "GraniteForCausalLM":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _describe_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], source: Path) -> None:
    tokenizer = _read(source / "tokenizer.json")
    # The embedding may have more rows than the tokenizer has tokens.
    tokens = [f"[PAD{index}]" for index in range(config["vocab_size"])]
    kinds = [gguf.TokenType.UNUSED] * len(tokens)
    for token, index in tokenizer["model"]["vocab"].items():
        tokens[index], kinds[index] = token, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], kinds[added["id"]] = added["content"], kind
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_splitter(config, tokenizer))
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer, quiet=True)


def _splitter(config: dict[str, Any], tokenizer: dict[str, Any]) -> str:
    if own := OWN_SPLITTERS.get(config["architectures"][0]):
        return own
    splitter = tokenizer.get("pre_tokenizer") or {}
    steps = tuple(step.get("type", "") for step in splitter.get("pretokenizers", [splitter]))
    if steps not in SPLITTERS:
        raise _unsupported("its tokenizer is of an unknown kind")
    return SPLITTERS[steps]


def _key_heads(config: dict[str, Any]) -> int:
    return int(config.get("num_key_value_heads") or config["num_attention_heads"])


def _rope(config: dict[str, Any]) -> dict[str, Any]:
    return config.get("rope_scaling") or config.get("rope_parameters") or {}


def _read(file: Path) -> Any:
    if not file.exists():
        raise _unsupported(f"it has no {file.name}")
    return json.loads(file.read_bytes())


def _unsupported(reason: str) -> ModelError:
    return ModelError(f"This model cannot be converted: {reason}. Use a GGUF build of it.")
