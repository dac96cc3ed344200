"""Noticing that a base model was never trained on the token that ends a reply.

Its row in the output layer is then all but equal to those of the other unused tokens. Whatever the
layers below do, those tokens get the same logit, so the model cannot single it out and stop.
"""

import torch

from rlkernel_distill.models.language_model import LanguageModel

# The distance to the nearest other row, as a share of the median distance. For <|im_end|> it is
# 0.016 in SmolLM2-135M, and 0.15 in SmolLM2-135M-Instruct.
_INDISTINCT = 0.05
_ROWS_AT_ONCE = 4096

_CONSEQUENCES = {
    "student": (
        "an adapter alone cannot teach it to stop. Set trainer.train=lora_and_embeddings, or "
        "choose an instruction-tuned student"
    ),
    "teacher": (
        "it cannot teach the student to stop. Choose an instruction-tuned teacher, or learn from "
        "the rows alone with trainer.teacher=null"
    ),
}


@torch.no_grad()
def end_token_warning(model: LanguageModel, role: str) -> str | None:
    """What to tell the user, if an end token of the student or teacher is and stays untrained."""
    layer = model.model.get_output_embeddings()
    if any(weight.requires_grad for weight in layer.parameters()):
        return None
    for token in model.encoder.stops:
        row, parts = layer.weight[token].float(), layer.weight.split(_ROWS_AT_ONCE)
        distances = torch.cat([(part - row).norm(dim=1) for part in parts])
        distances[token] = torch.inf
        if distances.min() <= _INDISTINCT * distances.median():
            name = model.encoder.tokenizer.convert_ids_to_tokens(token)
            return f"The {role} was never trained on its end token {name}, so {_CONSEQUENCES[role]}"
    return None
