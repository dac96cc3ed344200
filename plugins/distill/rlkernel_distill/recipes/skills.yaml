# Teach SmolLM2-135M-Instruct all five skill modules, or the mix of one of three agent types
#
#   rlkernel run distill/skills trainer.modules.ethics.data=pairs.jsonl
#   rlkernel distill agents distill/skills --out runs/agents
#
# A module that is given no data learns from its built-in rows, which are generated or model-written.
# The batch sizes take each module through those about once. trainer.data adds rows of chat.
name: skills
validate: {every_updates: 200, in_short_runs: 1}
trainer:
  use: distill
  student: HuggingFaceTB/SmolLM2-135M-Instruct
  lora: {top_share: 0.5}
  learning_rate: 1e-3
  max_grad_norm: 0.2
  head_tokens: 512
  generation_batch_size: 64
  modules:
    # These take steps of their own. In a shared one, the others' gradients drown theirs.
    reasoning: {batch_size: 4, learning_rate: 2e-3}
    memory: {batch_size: 3, learning_rate: 1e-3, teacher_share: 0}
    # These share a step. The weights even out the lengths of their gradients.
    ethics: {batch_size: 5, weight: 3}
    empathy: {batch_size: 4, opening: "Answer:", sharpness: 1}
    curiosity: {batch_size: 3, weight: 0.5}
  agents:
    tutor:
      modules: {reasoning: 1, curiosity: 0.5, memory: 0.5, ethics: 0, empathy: 0}
    companion:
      modules: {empathy: 2, ethics: 3, memory: 1, reasoning: 0, curiosity: 0}
    assistant:
      modules: {curiosity: 1, memory: 1, ethics: 3, reasoning: 0, empathy: 0}
