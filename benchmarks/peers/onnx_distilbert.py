"""DistilBERT as a user who cares for speed would run it: exported, fused and quantised."""

import tempfile
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
from transformers import AutoModelForSequenceClassification

from jaxsent import files
from jaxsent.recipe.measuring import DISTILBERT


def exported() -> Path:
    """Return the path of the model with int8 weights, which is made once and kept in the cache."""
    if (path := files.cache_folder() / "distilbert-int8.onnx").exists():
        return path
    model = AutoModelForSequenceClassification.from_pretrained(
        DISTILBERT, attn_implementation="eager"
    )
    example = {"input_ids": torch.ones(2, 8, dtype=torch.long)}
    example["attention_mask"] = torch.ones(2, 8, dtype=torch.long).tril(5)
    with tempfile.TemporaryDirectory() as scratch:
        plain, fused, small = (f"{scratch}/{name}.onnx" for name in ("plain", "fused", "small"))
        torch.onnx.export(
            model,
            (),
            plain,
            kwargs=example,
            input_names=list(example),
            dynamic_axes={name: {0: "batch", 1: "length"} for name in example},
            dynamo=False,
        )
        optimize_model(plain, "bert", model.config.n_heads, model.config.dim).save_model_to_file(
            fused
        )
        quantize_dynamic(fused, small, extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT})
        path.parent.mkdir(parents=True, exist_ok=True)
        files.write(path, Path(small).read_bytes())
    return path
