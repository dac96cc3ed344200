# PPO on Gymnasium's CartPole: a start for any other registered env.
#   rlkernel run pcgrl/cartpole
name: cartpole
device: cpu  # Where the envs run, and where this was measured.
stop: {updates: 30}
validate: {every_updates: 10}
env: {use: gymnasium, id: CartPole-v1}
trainer: {use: sb3, algorithm: ppo, batch_size: 256, learning_rate: 1e-3}
