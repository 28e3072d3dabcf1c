"""The training loop: its batches, its optimiser, its checkpoints, and the way on to int8."""
