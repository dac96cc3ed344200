# Distil SmolLM2-360M-Instruct into a LoRA adapter for SmolLM2-135M-Instruct
#
#   rlkernel run distill/chat trainer.data=rows.jsonl
#
# Without trainer.data it uses a small model-written sample. It trains for one epoch, unless
# trainer.epochs or a limit under stop says otherwise.
name: chat
validate: {every_updates: 40}
trainer:
  use: distill
  student: HuggingFaceTB/SmolLM2-135M-Instruct
  teacher: HuggingFaceTB/SmolLM2-360M-Instruct
losses:
  forward_kl: {weight: 1.0}
