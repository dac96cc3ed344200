# Distil SmolLM2 with all five skill modules, and three agent types
#
#   rlkernel run distill/skills trainer.modules.ethics.data=pairs.jsonl
#   rlkernel distill agents distill/skills --out runs/agents
#
# Each module uses a small model-written sample unless it is given data.
name: skills
validate: {every_updates: 20}
trainer:
  use: distill
  student: HuggingFaceTB/SmolLM2-135M-Instruct
  teacher: HuggingFaceTB/SmolLM2-360M-Instruct
  modules:
    reasoning: {weight: 1.0, batch_size: 2}
    memory: {weight: 1.0, batch_size: 2}
    ethics: {weight: 1.0, batch_size: 2}
    empathy: {weight: 1.0, batch_size: 2}
    curiosity: {weight: 1.0, batch_size: 2}
  agents:
    tutor:
      modules: {reasoning: 2, curiosity: 1, memory: 0.5, ethics: 0, empathy: 0}
    companion:
      modules: {empathy: 2, ethics: 1, memory: 1, reasoning: 0, curiosity: 0}
    assistant:
      modules: {curiosity: 2, memory: 1, ethics: 1, reasoning: 0, empathy: 0}
losses:
  forward_kl: {weight: 1.0}
