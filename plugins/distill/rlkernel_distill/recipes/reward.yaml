# Train SmolLM2-135M-Instruct against a reward, by GRPO
#
#   rlkernel run distill/reward trainer.data=prompts.jsonl rewards.task.use=score.py:score
#
# With no options it learns to turn short orders into strict JSON, from a model-written sample.
name: reward
stop: {updates: 36}
validate: {every_updates: 12}
trainer:
  use: distill
  algorithm: grpo
  student: HuggingFaceTB/SmolLM2-135M-Instruct
  max_new_tokens: 40
  sampling_temperature: 0.8
  learning_rate: 1e-3
rewards:
  task: {use: similarity}
