"""What a config.json says of a model's text encoder, read without transformers."""

import re
from typing import Any

Config = dict[str, Any]

_LAYERS = ("encoder_layers", "num_encoder_layers", "num_hidden_layers", "num_layers", "n_layers", "n_layer")
_HIDDEN = ("hidden_size", "d_model", "dim", "n_embd", "emb_dim")
_INNER = ("intermediate_size", "encoder_ffn_dim", "d_ff", "hidden_dim", "n_inner", "ffn_dim")
# Decoders that, saved without their head, show it by nothing but their name.
_DECODERS = re.compile(
    r"gpt|mamba|rwkv|decoder|^(bloom|codegen|ctrl|falcon|git|mpt|opt|persimmon|xglm|xlstm)$"
)


def shape_of(config: Config) -> tuple[int, int, int] | None:
    """Layers, hidden size and the size of the feed-forward layers."""
    text = _text_part(config)
    layers, hidden = _number(text, _LAYERS), _number(text, _HIDDEN)
    return (layers, hidden, _number(text, _INNER) or 4 * hidden) if layers and hidden else None


def is_causal(config: Config) -> bool:
    text = _text_part(config)
    saved_as, family = str(config.get("architectures")), str(text.get("model_type"))
    both_ways = text.get("use_bidirectional_attention") in (True, "all") or text.get("is_causal") is False
    both_ways |= family == "cpmant"  # saved as causal, it sees all of its input
    if both_ways or config.get("is_encoder_decoder") or "ForMaskedLM" in saved_as:
        return False
    return (
        text.get("is_decoder") is True
        or text.get("causal") is True
        or "ForCausalLM" in saved_as
        or bool(_DECODERS.search(family))
        or ("num_key_value_heads" in text and "bert" not in family)
    )


def _text_part(config: Config) -> Config:
    """Gemma 3 and its like wrap a text model; T5Gemma has a config for its encoder."""
    for key in ("encoder", "text_config"):
        inner = config.get(key)
        if isinstance(inner, dict) and _number(inner := _text_part(inner), _LAYERS):
            return inner
    return config


def _number(config: Config, keys: tuple[str, ...]) -> int | None:
    return next((config[key] for key in keys if isinstance(config.get(key), int)), None)
