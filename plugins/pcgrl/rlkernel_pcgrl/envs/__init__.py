"""Level editing as Gymnasium envs, and other registered envs as components."""
