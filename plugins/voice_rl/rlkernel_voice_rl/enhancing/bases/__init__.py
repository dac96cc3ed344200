"""What RL adapts: a pretrained enhancer, or a network with a supervised warm start."""
