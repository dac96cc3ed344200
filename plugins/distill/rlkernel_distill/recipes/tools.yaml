# Teach SmolLM2-135M-Instruct to call tools over several turns, by expert iteration
#
#   rlkernel run distill/tools env.factory=house.py:House trainer.data=jobs.jsonl trainer.examples=worked.jsonl
#
# With no options it learns to run a small house, from model-written jobs and 48 worked examples.
name: tools
validate: {every_updates: 40, in_short_runs: 0}
env:
  use: tools
trainer:
  use: distill
  algorithm: expert_iteration
  student: HuggingFaceTB/SmolLM2-135M-Instruct
  max_length: 2048
  max_new_tokens: 64
  batch_size: 40
  optimizer: muon
  learning_rate: 1.2e-3
  micro_batch_tokens: 1536
  head_tokens: 512
