"""A small random model of any architecture, and its layers by transformers' plain forward pass."""

import copy
import dataclasses
import functools

import torch
import transformers

from tests import tiny

LAYERS, HIDDEN = 3, 32

_SIZES = {
    "num_hidden_layers num_layers n_layers n_layer encoder_layers num_encoder_layers": LAYERS,
    "hidden_size d_model dim n_embd emb_dim embedding_size word_embed_proj_dim pooler_hidden_size": HIDDEN,
    "intermediate_size encoder_ffn_dim decoder_ffn_dim d_ff hidden_dim n_inner d_inner ffn_dim dff": 48,
    "ffn_hidden_size moe_intermediate_size shared_expert_intermediate_size shared_intermediate_size": 48,
    "num_attention_heads num_key_value_heads n_head n_heads num_heads attention_heads": 2,
    "encoder_attention_heads decoder_attention_heads num_experts_per_tok": 2,
    "decoder_layers num_decoder_layers n_group topk_group depth": 1,
    "head_dim d_kv d_head kv_lora_rank q_lora_rank v_head_dim linear_key_head_dim linear_value_head_dim": 16,
    "rotary_dim qk_rope_head_dim qk_nope_head_dim mamba_d_state state_size mamba_chunk_size chunk_size": 8,
    "num_experts num_local_experts n_routed_experts linear_num_key_heads linear_num_value_heads": 4,
    "max_position_embeddings n_positions": 128,
    "pad_token_id pad_index": 0,
    "bos_token_id cls_token_id decoder_start_token_id": 2,
    "eos_token_id sep_token_id": 3,
}
_HYBRID = {"layer_types": ["linear_attention", "full_attention", "linear_attention"]}
_MAMBA = {"mamba_n_heads": 4, "mamba_d_head": 16}
_LATENT = {"head_dim": 8}
_PARTICULAR = {
    "bamba": _MAMBA | {"attn_layer_indices": [1]},
    "codegen": {"n_head": 4},
    "deepseek_v2": _LATENT,
    "deepseek_v3": _LATENT,
    "falcon_h1": _MAMBA | {"mamba_d_ssm": 64},
    "funnel": {"block_sizes": [1, 1], "architectures": ["FunnelModel"]},
    "gemma4_text": {"vocab_size_per_layer_input": 512, "hidden_size_per_layer_input": 8},
    "gpt_neo": {"attention_types": [[["global", "local", "global"], 1]]},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1},
    "longformer": {"attention_window": 8},
    "luke": {"entity_vocab_size": 4},
    "mamba2": {"num_heads": 4, "n_groups": 1},
    "mobilebert": {"embedding_size": 16, "intra_bottleneck_size": 16},
    "opt": {"word_embed_proj_dim": 16, "do_layer_norm_before": False},  # as OPT-350m
    "qwen3_5_text": _HYBRID,
    "qwen3_5_moe_text": _HYBRID,
    "qwen3_next": _HYBRID,
    "rwkv": {"rescale_every": 2},
    "squeezebert": dict.fromkeys(["q_groups", "k_groups", "v_groups"], 2),
    "xmod": {"languages": ["en_XX", "de_DE"], "default_language": "de_DE"},
}
# Their hidden states start after the first block, and end with the last layer before and after its norm.
STATES_LACK_EMBEDDINGS = {"falcon_mamba", "mamba", "rwkv"}


@functools.cache
def _tokenizer():
    return tiny.tokenizer("wordpiece")


def _settings(default):
    fields = {field.name for field in dataclasses.fields(default)}
    sizes = {name: size for names, size in _SIZES.items() for name in names.split()}
    settings = {
        name: size for name, size in (sizes | {"vocab_size": len(_tokenizer())}).items() if name in fields
    }
    for name in default.sub_configs:
        if (part := getattr(default, name, None)) is not None:
            settings[name] = _settings(part) | ({"model_type": part.model_type} if part.model_type else {})
    return settings | copy.deepcopy(_PARTICULAR.get(default.model_type, {}))


def config_of(family, **changes):
    default = transformers.AutoConfig.for_model(family)
    return transformers.AutoConfig.for_model(family, **_settings(default) | changes)


def published_class(family):
    """Checkpoints come with their head, so their weights have other names than in the bare model."""
    config = transformers.CONFIG_MAPPING[family]
    heads = ("Seq2SeqLM", "ImageTextToText", "MaskedLM", "CausalLM")
    kinds = [getattr(transformers, f"AutoModelFor{head}") for head in heads]
    return next((kind for kind in kinds if config in kind._model_mapping), transformers.AutoModel)


@torch.no_grad()
def save(folder, family, dtype=torch.float32, **changes):
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    network = published_class(family).from_config(config_of(family, **changes))
    for weight in network.parameters():  # biases of zero would hide what padding does
        weight += 0.05 * torch.randn_like(weight)
    network.to(dtype).save_pretrained(folder)
    _tokenizer().save_pretrained(folder)
    return str(folder)


@torch.no_grad()
def plain_layers(network, ids):
    """[layers, positions, hidden size] of one sequence."""
    family, ids = network.config.model_type, torch.tensor([ids])
    reader = network.get_encoder() if network.config.is_encoder_decoder else network.base_model
    before_projection = []
    if family == "opt":
        network.base_model.decoder.project_out.register_forward_pre_hook(
            lambda _, args: before_projection.extend(args)
        )
    states = list(reader(input_ids=ids, output_hidden_states=True, use_cache=False).hidden_states)
    if family in STATES_LACK_EMBEDDINGS:
        states = [network.get_input_embeddings()(ids), *states[:-2], states[-1]]
    return torch.cat(states[:-1] + (before_projection or states[-1:]))


def plain_words(network, splitter, sentences):
    """[layers, words, hidden size], one sentence at a time."""
    words = []
    for each in splitter.split(sentences):
        states = plain_layers(network, [*splitter.prefix, *each.ids.tolist(), *splitter.suffix])
        own = states[:, len(splitter.prefix) :][:, : len(each.ids)]
        words += [word.mean(1) for word in own.split(each.counts.tolist(), 1)]
    return torch.stack(words, 1)
