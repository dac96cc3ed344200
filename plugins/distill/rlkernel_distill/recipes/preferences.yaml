# Train SmolLM2-135M-Instruct on chosen and rejected replies, by DPO
#
#   rlkernel run distill/preferences trainer.data=pairs.jsonl
#
# Without trainer.data it uses model-written pairs. trainer.algorithm=simpo uses SimPO.
name: preferences
validate: {every_updates: 40}
trainer:
  use: distill
  algorithm: dpo
  student: HuggingFaceTB/SmolLM2-135M-Instruct
  learning_rate: 1e-4
