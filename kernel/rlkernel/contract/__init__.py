"""What plugins are written against: the run, trainers, batches, components and their options."""
