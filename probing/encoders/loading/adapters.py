"""A LoRA adapter, merged into its base model through peft."""

import json
from pathlib import Path
from typing import Any

from probing.errors import ModelError

_CLASSES = {
    "CAUSAL_LM": "AutoModelForCausalLM",
    "SEQ_2_SEQ_LM": "AutoModelForSeq2SeqLM",
    "SEQ_CLS": "AutoModelForSequenceClassification",
    "TOKEN_CLS": "AutoModelForTokenClassification",
    "QUESTION_ANS": "AutoModelForQuestionAnswering",
}


def trained_class(folder: Path) -> str:
    """The class of transformers that the adapter was trained in, whose names its weights have."""
    config = json.loads((folder / "adapter_config.json").read_bytes())
    saved = config.get("auto_mapping") or {}
    if str(saved.get("parent_library")).startswith("transformers.models."):
        return saved["base_model_class"]
    return _CLASSES.get(config.get("task_type"), "AutoModel")


def merge_adapter(network: Any, folder: Path, name: str) -> Any:
    try:
        import peft
    except ImportError as error:
        raise ModelError(f"{name} is a LoRA adapter, which needs: pip install 'treeprobe[lora]'") from error

    adapted = peft.PeftModel(network, peft.PeftConfig.from_pretrained(str(folder)))
    # A classifier that was saved with it may have any number of labels; it is never used.
    report = adapted.load_adapter(str(folder), "default", torch_device="cpu", ignore_mismatched_sizes=True)
    if strays := sorted(key for key in (*report.missing_keys, *report.unexpected_keys) if "lora_" in key):
        raise ModelError(f"The adapter {name} does not fit its base model (at {strays[0]}).")
    return adapted.merge_and_unload().requires_grad_(True)
